package serve

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/net/http/httpguts"

	"shoal/pipeline/access"
)

// How long a connection may take over a request's header, and stay idle between requests.
const (
	HeaderTimeout = 10 * time.Second
	IdleTimeout   = 2 * time.Minute
)

const (
	lookupRoute  = "GET /v1/users/{id}/segments"
	lookupPrefix = "GET /v1/users/"
)

// expressConn answers a bidder's connection without net/http, which costs more than the lookup itself.
// It takes only plain, authorised lookups. At any other request it stops, with that request unread.
type expressConn struct {
	*Server
	conn     halfCloser
	times    prometheus.Observer
	received []byte // and not yet answered

	checked []byte       // all that followed the target in the last request
	keys    *access.Keys // that it was checked against
	body    []byte
	replies []byte

	second int64 // in which the date was written and the deadline set
	date   []byte

	answered, slow int   // in that second
	slowAt         int64 // the last second in which many were slow
}

// next is what becomes of a connection.
type next int

const (
	closed next = iota
	toNetHTTP
	toPoller
)

// slowAnswer has probably waited for the disk, which in a poller would hold up other connections.
// A few in a second, and one in a hundred, have only waited for a core.
const slowAnswer, fewSlow = 200 * time.Microsecond, 3

// busyRate is the lookups in one second from which a connection is worth moving to a poller.
const busyRate = 100

// run serves the connection, which may have requests and replies waiting. It gives up if none comes in some time.
func (c *expressConn) run(ctx context.Context, patience time.Duration, pollable bool) next {
	if c.answered = 0; c.conn.SetDeadline(time.Now().Add(patience)) != nil {
		return closed
	}
	for {
		other := c.answerAll()
		if len(c.replies) > 0 {
			if _, err := c.conn.Write(c.replies); err != nil {
				return closed
			}
		}
		switch c.replies = c.replies[:0]; {
		case other:
			_ = c.conn.SetDeadline(time.Time{}) // on a broken connection the next read fails too
			return toNetHTTP
		case ctx.Err() != nil:
			return closed
		case pollable && c.answered >= busyRate && c.second > c.slowAt+1:
			return toPoller
		}
		n, err := c.conn.Read(c.room())
		if c.received = c.received[:len(c.received)+n]; err != nil {
			return closed
		}
	}
}

func (c *expressConn) room() []byte { return c.received[len(c.received):cap(c.received)] }

// answerAll adds to the replies, and reports whether it stopped at a request for net/http.
func (c *expressConn) answerAll() (other bool) {
	rest := c.received
	for more := len(rest) > 0; more; {
		rest, more, other = c.answer(rest)
	}
	c.received = c.received[:copy(c.received, rest)]
	return other || len(c.room()) == 0
}

// answer takes the first request of those received, if it is whole and is one for this path.
func (c *expressConn) answer(received []byte) (rest []byte, more, handOver bool) {
	if known := min(len(received), len(lookupPrefix)); string(received[:known]) != lookupPrefix[:known] {
		return received, false, true
	}
	request, rest, whole := bytes.Cut(received, []byte("\r\n\r\n"))
	if !whole {
		return received, false, bytes.Count(received, []byte("\n")) > bytes.Count(received, []byte("\r"))
	}
	user, only, plain := c.parse(received[:len(request)+4])
	if !plain || !c.open.TryRLock() {
		return received, false, true
	}
	defer c.open.RUnlock()

	started := time.Now()
	var err error
	if c.body, err = c.node.Users.Append(context.Background(), c.body[:0], []string{user}, only); err != nil {
		c.fail(err, started)
		return rest, true, false
	}
	c.body = append(c.body, '\n')
	c.reply(started, okHead, c.body)
	taken := time.Since(started)
	if c.times.Observe(taken.Seconds()); taken > slowAnswer {
		if c.slow++; c.slow > fewSlow+c.answered/100 {
			c.slowAt = c.second
		}
	}
	return rest, true, false
}

// parse returns what a request asks for, if it needs nothing that only net/http does.
func (c *expressConn) parse(request []byte) (user string, only map[string]bool, plain bool) {
	target, rest, _ := bytes.Cut(request[len(lookupPrefix):], []byte(" "))
	// A bidder sends the same header with every request, so it is checked once, and again when the keys change.
	keys := c.Keys.Current()
	header, current := bytes.CutPrefix(rest, []byte("HTTP/1.1\r\n"))
	if bytes.ContainsFunc(target, unicode.IsControl) || !current ||
		(keys != c.keys || !bytes.Equal(rest, c.checked)) && !plainHeader(string(header), keys) {
		return "", nil, false
	}
	c.checked, c.keys = append(c.checked[:0], rest...), keys
	path, query, _ := strings.Cut(string(target), "?")
	escaped, tail, _ := strings.Cut(path, "/")
	user, err := url.PathUnescape(escaped)
	if err == nil && query != "" {
		only, err = narrowing(&http.Request{URL: &url.URL{RawQuery: query}})
	}
	return user, only, err == nil && tail == "segments" && strings.Trim(escaped, ".") != ""
}

// plainHeader reports whether a header has a bidder's key, no body, and nothing that net/http would refuse or act on.
// It is as strict as net/http, so that a proxy in front cannot see a request end where this path does not.
func plainHeader(header string, keys *access.Keys) bool {
	hosts, secrets, secret := 0, 0, ""
	for line := range strings.SplitSeq(strings.TrimSuffix(header, "\r\n\r\n"), "\r\n") {
		name, value, paired := strings.Cut(line, ":")
		value = strings.Trim(value, " \t")
		is := func(known string) bool { return strings.EqualFold(name, known) }
		switch {
		case !paired, !httpguts.ValidHeaderFieldName(name), !httpguts.ValidHeaderFieldValue(value), is("Transfer-Encoding"), is("Expect"),
			is("Content-Length") && value != "0", is("Connection") && !strings.EqualFold(value, "keep-alive"), is("Host") && !httpguts.ValidHostHeader(value):
			return false
		case is("Host"):
			hosts++
		case is("Authorization"):
			secrets, secret = secrets+1, bearer(value)
		}
	}
	key, found := keys.Find(secret)
	return hosts == 1 && secrets == 1 && found && reader.Admit(key.Role)
}

var okHead = headOf(http.StatusOK, jsonHeaders)

func headOf(status int, header http.Header) []byte {
	head := bytes.NewBufferString("HTTP/1.1 " + strconv.Itoa(status) + " " + http.StatusText(status) + "\r\n")
	_ = header.Write(head) // into memory
	return head.Bytes()
}

func (c *expressConn) reply(now time.Time, head, body []byte) {
	if now.Unix() != c.second {
		c.second, c.answered, c.slow, c.date = now.Unix(), 0, 0, now.UTC().AppendFormat(c.date[:0], http.TimeFormat)
		_ = c.conn.SetDeadline(now.Add(IdleTimeout)) // on a broken connection the write fails too
	}
	c.answered++
	c.replies = append(append(append(c.replies, head...), "Date: "...), c.date...)
	c.replies = strconv.AppendInt(append(c.replies, "\r\nContent-Length: "...), int64(len(body)), 10)
	c.replies = append(append(c.replies, "\r\n\r\n"...), body...)
}

// fail answers with a problem. Having net/http try again would double the bidder's wait.
func (c *expressConn) fail(err error, started time.Time) {
	problem := bufferedReply{header: http.Header{}}
	sendProblem(&problem, problemOf(err))
	c.reply(started, headOf(problem.status, problem.header), problem.Bytes())
	c.node.Monitor.Requests(lookupRoute).WithLabelValues(strconv.Itoa(problem.status)).Observe(time.Since(started).Seconds())
}

type bufferedReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *bufferedReply) Header() http.Header    { return r.header }
func (r *bufferedReply) WriteHeader(status int) { r.status = status }
