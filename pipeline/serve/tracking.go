package serve

import (
	"bytes"
	"io"
	"net/http"
	"path"

	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// trackingRoutes are Segment's HTTP tracking API.
var trackingRoutes = func() (routes []route) {
	for _, call := range append([]string{ingest.TrackingBatch}, ingest.TrackingTypes...) {
		routes = append(routes, route{"POST /v1/" + call, producers, producer, (*Server).postTracking})
	}
	return routes
}()

// strangerBytes bounds a body that is read before its sender is known. Segment's own limit is 500 KB.
const strangerBytes = 1 << 20

// writeKey finds the key where Segment's SDKs put it: as the user of Basic authentication, or else in the body.
func writeKey(w http.ResponseWriter, r *http.Request) (string, error) {
	if user, _, isBasic := r.BasicAuth(); isBasic {
		return user, nil
	}
	if r.Header.Get("Authorization") != "" {
		return headerSecret(w, r)
	}
	body, err := readUpTo(w, r, nil, strangerBytes, "split it, or put the key in the Authorization header")
	r.Body = io.NopCloser(bytes.NewReader(body))
	return ingest.WriteKey(body), err
}

func (s *Server) postTracking(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	events, err := ingest.ParseTracking(path.Base(r.Pattern), body)
	if err != nil {
		return err
	}
	receipt, err := s.receive(r, events)
	return answer(w)(struct {
		Success bool `json:"success"`
		schemas.Receipt
	}{true, receipt}, err)
}
