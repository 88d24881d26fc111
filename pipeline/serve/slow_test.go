package serve

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// trickle sends a body a byte at a time over some span, and returns the answer's status and when it came.
func (p pipes) trickle(t *testing.T, call, key, body string, span time.Duration) (int, time.Duration) {
	client, server := net.Pipe()
	p <- server
	started, sent := time.Now(), make(chan struct{})
	go func() {
		defer close(sent)
		_, err := fmt.Fprintf(client, "%s HTTP/1.1\r\nHost: shoal\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", call, key, len(body))
		for i := 0; i < len(body) && err == nil; i++ {
			time.Sleep(span / time.Duration(len(body)))
			_, err = io.WriteString(client, body[i:i+1])
		}
	}()
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	require.NoError(t, err)
	took := time.Since(started)
	require.NoError(t, response.Body.Close())
	require.NoError(t, client.Close())
	<-sent
	return response.StatusCode, took
}

func TestLimitOnTheTimeThatABodyTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a made-up clock, which a socket would keep from moving
		listener, server := make(pipes), &http.Server{Handler: New(newNode(t), testKey)}
		go func() { assert.ErrorIs(t, server.Serve(listener), http.ErrServerClosed) }()
		defer func() { require.NoError(t, server.Close()) }()
		const within, past = 59 * time.Second, 70 * time.Second
		for _, c := range []struct {
			call, key, body string
			within, past    int
		}{
			{"POST /v1/events", testKey, testEvents, 202, 400},
			{"POST /v1/events", testKey, gzipped(t, testEvents), 202, 400},
			{"POST /v1/lookup", testKey, `{"users":["ann"]}`, 200, 400},
			// These never read their bodies, but net/http does before it answers.
			{"POST /v1/events", "wrong", testEvents, 401, 401},
			{"POST /v1/import", "wrong", testEvents, 401, 401},
			{"POST /nowhere", "", testEvents, 404, 404},
			{"GET /healthz", "", testEvents, 200, 200},
		} {
			status, _ := listener.trickle(t, c.call, c.key, c.body, within)
			assert.Equal(t, c.within, status, c.call)
			status, took := listener.trickle(t, c.call, c.key, c.body, past)
			assert.Equal(t, c.past, status, c.call)
			assert.Equal(t, time.Minute, took, c.call)
		}
		for call, file := range map[string]string{"POST /v1/import": testEvents, "POST /v1/topics?wait=false": "a.example,x\n"} {
			status, _ := listener.trickle(t, call, testKey, file, time.Hour)
			assert.Equal(t, 200, status, call)
		}
	})
}
