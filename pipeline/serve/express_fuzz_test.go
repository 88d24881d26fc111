package serve

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shoal/pipeline/pipelinetest"
)

// pipes is a listener of connections in memory.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func readReply(t *testing.T, from *bufio.Reader) (status int, body string) {
	response, err := http.ReadResponse(from, nil)
	require.NoError(t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

// The express path answers a request only as net/http does, and the two agree on where it ends.
func FuzzExpressAgainstNetHTTP(f *testing.F) {
	node := pipelinetest.New(f, pipelinetest.Options{Pin: pipelinetest.Start}).Command()
	node.SetSegments(map[string]string{"a": "count(*, 1d) > 0", "b": "a"}, true)
	node.Load(pipelinetest.Event("ann", pipelinetest.Start, "page", "carp.example"))
	api, listener := New(node.Node, testKey), make(pipes)
	server := &http.Server{Handler: api}
	go func() { _ = server.Serve(listener) }() // until it is closed
	f.Cleanup(func() { require.NoError(f, server.Close()) })
	for _, header := range []string{"", "Content-Length: 0\r\n", "Connection: keep-alive\r\n", "Transfer-Encoding: identity\r\n", "Expect: 100-continue\r\n"} {
		f.Add("ann/segments?segments=a", "Host: shoal\r\n", header)
	}
	f.Fuzz(func(t *testing.T, target, before, after string) {
		request := []byte(lookupPrefix + target + " HTTP/1.1\r\n" + before + "Authorization: Bearer " + testKey + "\r\n" + after + "\r\n")
		conn, far := net.Pipe()
		defer func() { require.NoError(t, conn.Close()) }()
		c := expressConn{Server: api, conn: wholePipe{far}, times: node.Monitor.Requests(lookupRoute).WithLabelValues("200")}
		rest, answered, _ := c.answer(request)
		if !answered || len(request) > expressBytes {
			return
		}
		status, body := readReply(t, bufio.NewReader(bytes.NewReader(c.replies)))

		require.NoError(t, errors.Join(far.SetDeadline(time.Time{}), conn.SetDeadline(time.Now().Add(time.Minute))))
		listener <- far
		sent := string(request[:len(request)-len(rest)]) + "GET /healthz HTTP/1.1\r\nHost: shoal\r\n\r\n"
		go func() { _, _ = io.WriteString(conn, sent) }() // the replies show what was read
		replies := bufio.NewReader(conn)
		wantStatus, wantBody := readReply(t, replies)
		require.Equal(t, []any{wantStatus, wantBody}, []any{status, body}, "%q", request)
		_, next := readReply(t, replies)
		require.Equal(t, "ok\n", next, "%q", request)
	})
}

type wholePipe struct{ net.Conn }

func (wholePipe) CloseWrite() error { return errors.ErrUnsupported }
