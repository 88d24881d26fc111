// Package serve is Shoal's HTTP API and console. Commands are its clients too, so no operation is written twice.
package serve

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"shoal/pipeline"
	"shoal/pipeline/access"
	"shoal/pipeline/serve/console"
	"shoal/pipeline/serve/tag"
	"shoal/schemas"
)

// Server answers for one node.
type Server struct {
	// Keys is the callers' keys. Whoever serves keys that another process made must refresh and watch it.
	Keys *access.Keyring
	// Proxies is the peers whose X-Forwarded-For is believed. Set it before serving.
	Proxies Proxies

	node *pipeline.Node
	mux  *http.ServeMux
	open sync.RWMutex // held by each request, and for good by Close
}

// New returns the server of a node. key is the admin key.
func New(node *pipeline.Node, key string) *Server {
	s := &Server{Keys: access.NewKeyring(node.Stores.Catalog, key), node: node, mux: http.NewServeMux()}
	for _, r := range routes {
		s.mux.HandleFunc(r.pattern, s.guarded(r))
	}
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	s.mux.HandleFunc("GET /readyz", s.getReady)
	s.mux.Handle("GET /metrics", promhttp.HandlerFor(node.Registry, promhttp.HandlerOpts{}))
	s.mux.HandleFunc("GET /openapi.json", getOpenAPI)
	if node.Roles.Has(producers...) {
		s.mux.Handle("GET /tag.js", tag.Handler())
	}
	if node.Roles.Has(analysts...) {
		pages := console.Handler()
		s.mux.Handle("GET /{$}", pages)
		s.mux.Handle("GET /console/", pages)
	}
	s.mux.HandleFunc("/", s.unrouted)
	return s
}

func getOpenAPI(w http.ResponseWriter, _ *http.Request) {
	if document, err := schemas.OpenAPI(); err != nil {
		sendProblem(w, problemOf(err))
	} else {
		send(w, http.StatusOK, document)
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// net/http waits for a body that no handler reads, such as a stranger's, before it answers.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // there may be no connection
	}
	if !s.open.TryRLock() {
		sendProblem(w, schemas.Problem{Status: http.StatusServiceUnavailable, Detail: "the server is shutting down"})
		return
	}
	defer s.open.RUnlock()
	s.mux.ServeHTTP(w, r)
}

// Close refuses new requests and waits for those under way. After it the node's stores can be closed.
func (s *Server) Close() { s.open.Lock() }

func (s *Server) guarded(rt route) http.HandlerFunc {
	times, served := s.node.Monitor.Requests(rt.pattern), s.node.Roles.Has(rt.roles...)
	secretOf := rt.secretFinder()
	return func(w http.ResponseWriter, r *http.Request) {
		started, reply := time.Now(), &statusWriter{ResponseWriter: w, status: http.StatusOK}
		key, err := s.authorise(reply, r, rt.callers, secretOf)
		switch {
		case err != nil:
		case served:
			err = rt.handle(s, reply, r.WithContext(access.WithCaller(r.Context(), key)))
		default:
			err = schemas.NotFound.Errorf("this process does not run the role %s", rt.roles[0])
		}
		if err != nil {
			sendProblem(reply, problemOf(err))
		}
		times.WithLabelValues(strconv.Itoa(reply.status)).Observe(time.Since(started).Seconds())
	}
}

// unrouted answers as the mux would, but with a problem document.
func (s *Server) unrouted(w http.ResponseWriter, r *http.Request) {
	if _, err := s.authorise(w, r, access.AllRoles, headerSecret); err != nil && strings.HasPrefix(r.URL.Path, "/v1/") {
		sendProblem(w, problemOf(err))
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		sendProblem(w, schemas.Problem{Status: http.StatusNotFound, Detail: "there is no such call: /openapi.json lists them"})
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	sendProblem(w, schemas.Problem{Status: http.StatusMethodNotAllowed, Detail: "this path takes " + strings.Join(allowed, " or ")})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
