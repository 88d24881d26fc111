package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"

	"shoal/pipeline/cores"
)

// expressBytes bounds the header of a request that is answered without net/http.
const expressBytes = 2048

// Listener answers bidders' lookups on a listener's connections, and gives net/http those that ask for anything else.
// inner gives TCP connections, bare or under TLS.
func (s *Server) Listener(inner net.Listener) net.Listener {
	if !s.node.Roles.Has(bidders...) {
		return inner
	}
	l := &listener{Listener: inner, server: s, others: make(chan accepted), pollers: make([]poller, max(1, cores.Count()/2))}
	l.open, l.close = context.WithCancel(context.Background())
	go l.run()
	return l
}

type listener struct {
	net.Listener
	server *Server
	others chan accepted
	open   context.Context
	close  context.CancelFunc

	pollers []poller
	polled  atomic.Uint64
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *listener) run() {
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			go l.serve(conn.(halfCloser))
		} else if !l.pass(accepted{err: err}) || errors.Is(err, net.ErrClosed) { // net/http pauses after an error
			return
		}
	}
}

// halfCloser is a TCP connection, bare or under TLS. net/http closes the writing half first, so that its last answer is not lost.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func (l *listener) serve(conn halfCloser) {
	var socket net.Conn = conn
	if secured, ok := conn.(*tls.Conn); ok {
		socket = secured.NetConn()
		ctx, cancel := context.WithTimeout(l.open, HeaderTimeout)
		err := secured.HandshakeContext(ctx)
		// net/http says what went wrong, in the log and to a client that speaks plain HTTP.
		if cancel(); err != nil {
			l.handOver(secured)
			return
		}
	}
	c := expressConn{
		Server: l.server, conn: conn, received: make([]byte, 0, expressBytes),
		times: l.server.node.Monitor.Requests(lookupRoute).WithLabelValues("200"),
	}
	// A remote store's lookups wait, and so need a goroutine each.
	pollable := canPoll && socket == conn && l.server.node.LookupDeadline == 0
	for patience := HeaderTimeout; ; patience = IdleTimeout {
		// At shutdown an idle connection ends at once, and a busy one after its answer.
		tcp := socket.(*net.TCPConn)
		keep := context.AfterFunc(l.open, func() { _ = tcp.CloseRead() })
		next := c.run(l.open, patience, pollable)
		switch keep(); next {
		case closed:
			_ = c.conn.Close() // there is nobody to tell
			return
		case toNetHTTP:
			l.handOver(&replayConn{c.conn, c.received})
			return
		case toPoller:
			l.pollers[l.polled.Add(1)%uint64(len(l.pollers))].host(l.open, &c)
			socket = c.conn
		}
	}
}

func (l *listener) handOver(conn net.Conn) {
	if !l.pass(accepted{conn: conn}) {
		_ = conn.Close() // there is nobody to tell
	}
}

func (l *listener) pass(a accepted) bool {
	select {
	case l.others <- a:
		return true
	case <-l.open.Done():
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case a := <-l.others:
		return a.conn, a.err
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close()
	return l.Listener.Close()
}

// replayConn gives again what has been read from a connection.
type replayConn struct {
	halfCloser
	unread []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.halfCloser.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
