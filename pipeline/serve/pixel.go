package serve

import (
	"bytes"
	"cmp"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"net/http"
	"net/url"

	"shoal/pipeline/access"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// pixelRoutes are all that a browser's key may call.
var pixelRoutes = []route{
	{"GET /v1/pixel.gif", producers, access.Roles{access.Browser}, (*Server).getPixel},
	{"POST /v1/beacon", producers, access.Roles{access.Browser}, (*Server).postBeacon},
}

var clearPixel = func() []byte {
	var encoded bytes.Buffer
	_ = gif.Encode(&encoded, image.NewPaletted(image.Rect(0, 0, 1, 1), color.Palette{color.Transparent}), nil) // into memory
	return encoded.Bytes()
}()

// pageKey finds the key in the URL, since an image cannot set a header. It lets any page
// read the answer, a refusal too: that holds nothing but what the page has sent.
func pageKey(w http.ResponseWriter, r *http.Request) (string, error) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
	return cmp.Or(r.URL.Query().Get("key"), bearer(r.Header.Get("Authorization"))), nil
}

func (s *Server) receiveHit(r *http.Request, parameters url.Values) (schemas.Receipt, error) {
	if r.URL.Query().Has("key") && access.Caller(r.Context()).Role != access.Browser {
		return schemas.Receipt{}, schemas.Forbidden.Errorf("a key in a URL is public, so it must be a browser's: revoke this one if a page has shown it")
	}
	receipt, err := s.receive(r, ingest.Hit{Parameters: parameters, IP: s.Proxies.client(r), UA: r.UserAgent(), Referer: r.Referer()})
	if err != nil && !schemas.IsRefusal(err) { // a store's own words would show its address to anyone
		err = errors.New("the event could not be stored: shoal doctor says why")
	}
	return receipt, err
}

func (s *Server) getPixel(w http.ResponseWriter, r *http.Request) error {
	_, err := s.receiveHit(r, r.URL.Query())
	if err == nil {
		w.Header().Set("Content-Type", "image/gif")
		send(w, http.StatusOK, clearPixel)
	}
	return err
}

// postBeacon takes the pixel's parameters as a form, which a browser sends with no preflight.
func (s *Server) postBeacon(w http.ResponseWriter, r *http.Request) error {
	body, err := readUpTo(w, r, nil, strangerBytes, "a beacon is one event")
	if err != nil {
		return err
	}
	// What the URL says counts too, or a refusal there would be missed.
	parameters, err := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	if err != nil {
		return schemas.Invalid.Errorf("the form is not percent-encoded: %w", err)
	}
	receipt, err := s.receiveHit(r, parameters)
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusAccepted, receipt)
}
