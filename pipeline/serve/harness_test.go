package serve

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shoal/pipeline"
	"shoal/pipeline/catalog"
	"shoal/schemas"
	"shoal/storage"
	"shoal/storage/embedded"
)

const (
	testKey = "test-key"
	testNow = "2027-01-02T12:00:00Z"
)

const testSegments = `segments:
  - {id: anglers, name: Anglers, iab: "643", rule: 'count(topic = "fishing", 7d) >= 1'}
  - {id: tver, hidden: true, rule: 'last(city, *, 30d) = "Tver"'}
  - {id: tver-anglers, rule: anglers and tver}
`

const testEvents = `{"user":"ann","time":"2027-01-02T10:00:00Z","id":"e1","url":"https://carp.example/rods","title":"Rods","city":"Tver","ip":"203.0.113.7","props":{"price":12.5}}
{"user":"bob","time":"2027-01-01T10:00:00.250Z","url":"https://carp.example/"}
{"user":"eve","time":"2027-01-01T10:00:00Z","url":"https://news.example/"}
`

// api is a server on embedded stores, with its clock pinned. Every answer that it
// returns has been held against the OpenAPI document.
type api struct {
	t      *testing.T
	server *httptest.Server
	// succeeded is the operations that have given a 2xx.
	succeeded map[string]bool
}

func newAPI(t *testing.T, changes ...func(*pipeline.Config)) *api {
	server := httptest.NewServer(New(newNode(t, changes...), testKey))
	t.Cleanup(server.Close)
	server.Client().Timeout = time.Minute
	return &api{t, server, map[string]bool{}}
}

func newNode(t *testing.T, changes ...func(*pipeline.Config)) *pipeline.Node {
	logger := slog.New(slog.DiscardHandler)
	opts := embedded.Options{Dir: t.TempDir(), Logger: logger}
	stores := storage.Stores{
		Log:   opened(t, opts, func(o embedded.Options) (*embedded.Log, error) { return embedded.OpenLog(o, pipeline.Readers(false)) }),
		Facts: opened(t, opts, embedded.OpenFacts), Profiles: opened(t, opts, embedded.OpenProfiles),
		Counts: opened(t, opts, embedded.OpenCounts), Catalog: opened(t, opts, embedded.OpenCatalog),
	}
	rules, err := catalog.Open(t.Context(), stores.Catalog, catalog.Settings{}, time.Now, logger)
	require.NoError(t, err)
	now, err := schemas.ParseTime(testNow)
	require.NoError(t, err)
	require.NoError(t, rules.Pin(t.Context(), now))
	cfg := pipeline.Config{
		Stores: stores, Catalog: rules, Roles: pipeline.AllRoles, Logger: logger,
		Serving: true, PrivateLog: true, PrivateCatalog: true, IndexMemory: 64 << 20,
	}
	for _, change := range changes {
		change(&cfg)
	}
	node := pipeline.New(cfg)
	t.Cleanup(node.Close)
	return node
}

func opened[S storage.Store](t *testing.T, opts embedded.Options, open func(embedded.Options) (S, error)) S {
	store, err := open(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func withRoles(roles ...pipeline.Role) func(*pipeline.Config) {
	return func(cfg *pipeline.Config) { cfg.Roles = roles }
}

// seeded gives the server topics, segments and events.
func (a *api) seeded() *api {
	a.want(200, "POST /v1/topics", "site,topic\ncarp.example,fishing\n", "Content-Type", "text/csv")
	a.want(200, "POST /v1/apply", testSegments, "Content-Type", "application/yaml")
	a.want(202, "POST /v1/events?wait=true", testEvents, "Content-Type", "application/x-ndjson")
	return a
}

type reply struct {
	t       *testing.T
	request *http.Request
	status  int
	header  http.Header
	body    string
}

// call sends "METHOD /path" with the key. headers are names and values in turn.
func (a *api) call(call, body string, headers ...string) reply {
	a.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.server.URL+path, strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header.Set("Authorization", "Bearer "+testKey)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := a.server.Client().Do(request)
	require.NoError(a.t, err)
	content, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	require.NoError(a.t, response.Body.Close())
	r := reply{a.t, request, response.StatusCode, response.Header, string(content)}
	if operation := r.checkResponse(); r.status < 300 {
		a.succeeded[operation] = true
	}
	return r
}

func (a *api) want(status int, call, body string, headers ...string) reply {
	a.t.Helper()
	r := a.call(call, body, headers...)
	require.Equal(a.t, status, r.status, "%.200s: %.500s", call, r.body)
	return r
}

// segmentsOf returns the ids in a user's lookup.
func (a *api) segmentsOf(user, query string) (ids []string) {
	a.t.Helper()
	// Bare, the ids . and .. would be steps in the path.
	escaped := strings.ReplaceAll(url.PathEscape(user), ".", "%2E")
	answer := decoded[schemas.UserSegments](a.want(200, "GET /v1/users/"+escaped+"/segments"+query, ""))
	require.Equal(a.t, user, answer.User)
	for _, membership := range answer.Segments {
		ids = append(ids, membership.ID)
	}
	return ids
}

func decoded[T any](r reply) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &value))
	return value
}

func (r reply) detail() string { return decoded[schemas.Problem](r).Detail }

func marshalled(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}
