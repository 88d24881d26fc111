package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"shoal/pipeline"
	"shoal/pipeline/catalog"
	sdk "shoal/pipeline/client"
	"shoal/pipeline/serve"
	"shoal/schemas"
)

// client calls the API: a server's, or one served in this process.
type client struct {
	http      *http.Client
	base, key string
}

// need is what a command asks of Shoal when it has to run that itself.
type need struct {
	roles pipeline.Roles
	// leaveBackfill keeps it from first finishing a backfill that an earlier command left.
	leaveBackfill bool
	// preload, if set, fetches what the work will need of the rules, while its input is read.
	preload func(context.Context, *catalog.Snapshot)
}

var (
	needAll      = need{roles: pipeline.AllRoles}
	needAudience = need{roles: pipeline.Roles{pipeline.Audience}}
)

func (n need) preloading(preload func(context.Context, *catalog.Snapshot)) need {
	n.preload = preload
	return n
}

// Whatever fails in these is tried again, and reported, by the work that needs it.
func theTopics(ctx context.Context, s *catalog.Snapshot)  { _, _ = s.Wanted.Rules(ctx) }
func theProgram(ctx context.Context, s *catalog.Snapshot) { _, _ = s.Program(ctx) }

func (a *app) namedServer() string { return cmp.Or(a.server, a.getenv("SHOAL_SERVER")) }

// withClient runs a command's work against the server that it is told of or finds, or else against the stores.
func (a *app) withClient(ctx context.Context, n need, work func(*client) error) (err error) {
	if server := a.namedServer(); server != "" {
		return a.throughServer(ctx, server, work)
	}
	s, err := a.readSettings()
	if err != nil {
		return err
	}
	if s.embedded(pipeline.LogStore) {
		n.roles = pipeline.AllRoles // no other process will finish what the log holds
	}
	in, err := a.open(ctx, s, n, false)
	if served, ok := errors.AsType[servedError](err); ok {
		return a.throughServer(ctx, served.url, work)
	} else if err != nil {
		return err
	}
	key := rand.Text()
	api := serve.New(in.node, key)
	defer func() {
		api.Close()
		if failure := in.close(); failure != nil {
			err = failure
		}
	}()
	if err := in.node.CatchUp(ctx, !n.leaveBackfill); err != nil {
		return err
	}
	return work(&client{&http.Client{Transport: inProcess{api}}, "http://shoal", key})
}

func (a *app) throughServer(ctx context.Context, server string, work func(*client) error) error {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	c := &client{&http.Client{}, strings.TrimSuffix(server, "/"), a.getenv("SHOAL_KEY")}
	// The folder's key is for the server that runs on it, and is not sent to any other.
	if own, _ := a.dataDir().server(); strings.Replace(c.base, "//localhost:", "//127.0.0.1:", 1) == own {
		stored, _ := a.dataDir().read(keyFile)
		fingerprint, _ := a.dataDir().read(pinFile)
		c.key, c.http.Transport = cmp.Or(c.key, stored), &http.Transport{TLSClientConfig: pinnedTo(fingerprint)}
	}
	if c.key == "" {
		return fmt.Errorf("the server at %s needs a key: set SHOAL_KEY", server)
	}
	pin, err := a.pin()
	if err == nil && pin != 0 {
		_, err = c.send(ctx, http.MethodPut, "/v1/clock", nil, jsonBody(map[string]any{"now": schemas.Instant(pin)}))
	}
	if err != nil {
		return err
	}
	return work(c)
}

func jsonBody(value any) io.Reader {
	body, _ := json.Marshal(value) // plain values cannot fail
	return bytes.NewReader(body)
}

// apiError is a problem document.
type apiError = sdk.Error

// stream makes a call, and copies its answer to a writer.
func (c *client) stream(ctx context.Context, method, path string, query url.Values, body io.Reader, out io.Writer) error {
	err := (&sdk.Client{URL: c.base, Key: c.key, HTTP: c.http}).Call(ctx, method, path, query, body, out)
	if problem, ok := errors.AsType[*apiError](err); ok && problem.Status == http.StatusUnauthorized {
		problem.Detail = "the server does not accept the key: SHOAL_KEY is wrong, or has been revoked"
	}
	return err
}

func (c *client) send(ctx context.Context, method, path string, query url.Values, body io.Reader) ([]byte, error) {
	var answer bytes.Buffer
	err := c.stream(ctx, method, path, query, body, &answer)
	return answer.Bytes(), err
}

// call makes a call, and decodes its answer.
func call[T any](ctx context.Context, c *client, method, path string, query url.Values, body io.Reader) (result T, err error) {
	answer, err := c.send(ctx, method, path, query, body)
	if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	return result, err
}

func get[T any](ctx context.Context, c *client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, query, nil)
}

var pathPart = sdk.PathPart
