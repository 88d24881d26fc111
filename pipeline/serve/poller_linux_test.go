package serve

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABusyConnectionLosesNothingInAPoller(t *testing.T) {
	t.Parallel()
	const ann = "GET /v1/users/ann/segments" + keyed + "\r\n"
	a := newAPI(t).seeded()
	server, passed := express(a)
	_, want := exchange(t, a.server, 1, ann)
	hosted := func() (guests int) {
		for pollers, i := server.Listener.(*listener).pollers, 0; i < len(pollers); i++ {
			pollers[i].mu.Lock()
			guests += len(pollers[i].guests)
			pollers[i].mu.Unlock()
		}
		return guests
	}

	var conn net.Conn
	var replies *bufio.Reader
	send := func(text string) {
		_, err := io.WriteString(conn, text)
		assert.NoError(t, err)
	}
	receive := func() (status int, body string) {
		response, err := http.ReadResponse(replies, nil)
		require.NoError(t, err)
		text, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		return response.StatusCode, string(text)
	}
	expect := func(lookups int) {
		for range lookups {
			_, body := receive()
			require.Equal(t, want[0].body, body)
		}
	}
	dial := func() {
		conn, _ = exchange(t, server, 0)
		replies = bufio.NewReader(conn)
	}
	makeBusy := func() {
		for hosted() == 0 {
			send(ann)
			expect(1)
		}
	}

	dial()
	makeBusy()
	send(ann[:20])
	require.Eventually(t, func() bool { return hosted() == 0 }, time.Minute, 10*time.Millisecond, "a quiet one leaves")
	send(ann[20:])
	expect(1)

	const flood = 100_000 // whose replies overflow the socket's buffers
	makeBusy()
	go send(strings.Repeat(ann, flood))
	require.Eventually(t, func() bool { return hosted() == 0 }, time.Minute, time.Millisecond, "one that does not read leaves")
	expect(flood)
	require.Zero(t, passed.Load())

	makeBusy()
	send(ann + strings.Replace(ann, testKey, "wrong", 1) + ann)
	expect(1)
	status, _ := receive()
	require.Equal(t, http.StatusUnauthorized, status)
	expect(1)

	for _, end := range []func() error{func() error { return conn.(*net.TCPConn).CloseWrite() }, server.Listener.Close} {
		dial()
		makeBusy()
		require.NoError(t, end())
		_, err := replies.ReadByte()
		require.ErrorIs(t, err, io.EOF)
	}
}
