package serve

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const canPoll = true

// poller answers busy connections from one thread. With a goroutine each, waking threads for them costs a third
// of a lookup. It knows only the plain case: at anything else, a connection goes back to its own goroutine.
type poller struct {
	mu     sync.Mutex
	epoll  int
	guests map[int]guest // by descriptor; nil while the thread is not running
}

type guest struct {
	*expressConn
	left chan struct{}
}

// host has the poller serve a connection for as long as it is busy, and leaves it with a new net.Conn.
func (p *poller) host(ctx context.Context, c *expressConn) {
	// Only closing takes a socket from Go's own poller, which would go on waking for it.
	fd, err := duplicate(c.conn.(*net.TCPConn))
	if err != nil {
		return
	}
	_ = c.conn.Close() // the duplicate keeps it open
	if g := (guest{c, make(chan struct{})}); p.admit(fd, g) == nil {
		p.await(ctx, fd, g)
	}
	file := os.NewFile(uintptr(fd), "")
	if conn, err := net.FileConn(file); err == nil { // or else the old one ends the connection
		c.conn = conn.(*net.TCPConn)
	}
	_ = file.Close() // likewise a duplicate
}

func duplicate(conn *net.TCPConn) (fd int, err error) {
	raw, failure := conn.SyscallConn()
	if failure == nil {
		failure = raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return fd, errors.Join(failure, err)
}

func (p *poller) admit(fd int, g guest) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.guests == nil {
		if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
			return err
		}
		p.guests = map[int]guest{}
		go p.run(p.epoll)
	}
	if err = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}); err == nil {
		p.guests[fd] = g
	}
	return err
}

// await returns once a guest has left. It takes out one that has gone quiet, and any at shutdown.
func (p *poller) await(ctx context.Context, fd int, g guest) {
	for {
		select {
		case <-g.left:
			return
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		p.mu.Lock()
		if _, present := p.guests[fd]; present && (ctx.Err() != nil || time.Now().Unix() > g.second+1) {
			p.dismiss(fd)
		}
		p.mu.Unlock()
	}
}

func (p *poller) dismiss(fd int) {
	_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, fd, nil) // it was added, and is open
	close(p.guests[fd].left)
	delete(p.guests, fd)
}

// run ends when it has no guests.
func (p *poller) run(epoll int) {
	const longestWait = 1000 // milliseconds
	events := make([]unix.EpollEvent, 128)
	for running := true; running; {
		ready, _ := unix.EpollWait(epoll, events, longestWait) // only a signal makes it fail
		p.mu.Lock()
		for _, event := range events[:max(ready, 0)] {
			if g, present := p.guests[int(event.Fd)]; present && !g.step(int(event.Fd)) {
				p.dismiss(int(event.Fd))
			}
		}
		if running = len(p.guests) > 0; !running {
			p.guests = nil
		}
		p.mu.Unlock()
	}
	_ = unix.Close(epoll) // it holds nothing
}

// step answers what has come, and reports whether all was plain and quick.
func (g guest) step(fd int) bool {
	n, _ := unix.Read(fd, g.room()) // the connection's goroutine will meet a failure again
	if n <= 0 {
		return false
	}
	g.received = g.received[:len(g.received)+n]
	other := g.answerAll()
	if len(g.replies) > 0 {
		sent, _ := unix.Write(fd, g.replies)
		g.replies = g.replies[:copy(g.replies, g.replies[max(sent, 0):])]
	}
	return !other && len(g.replies) == 0 && g.second > g.slowAt+1
}
