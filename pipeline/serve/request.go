package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"shoal/pipeline/audience"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// bodyTimeout keeps a slow client from holding a request's memory.
const bodyTimeout = time.Minute

// encodings are those that a body's first bytes give away, whatever its header says.
var encodings = []string{"", "identity", "gzip", "x-gzip", "zstd"}

// readBody returns a request's body, decompressed and within the limit.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) { return readBodyInto(nil, w, r) }

func readBodyInto(space []byte, w http.ResponseWriter, r *http.Request) ([]byte, error) {
	return readUpTo(w, r, space, schemas.MaxRequestBytes, "split it, or use shoal import")
}

func readUpTo(w http.ResponseWriter, r *http.Request, space []byte, limit int64, advice string) ([]byte, error) {
	tooLarge := func() error {
		return schemas.TooLarge.Errorf("the request is larger than %d MiB after decompression: %s", limit>>20, advice)
	}
	mostRead := 2 * limit
	if r.ContentLength > mostRead {
		return nil, tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); !slices.Contains(encodings, strings.ToLower(encoding)) {
		return nil, schemas.Invalid.Errorf("the Content-Encoding %.40q is not read: use gzip or zstd", encoding)
	}
	// A command that is served in its own process has no connection to set a deadline on.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	sent := io.LimitReader(r.Body, mostRead)
	content, err := ingest.Decompress(sent)
	if err != nil {
		return nil, schemas.Invalid.Errorf("reading the request: %w", err)
	}
	defer func() { _ = content.Close() }() // a failure has shown in reading
	const trustedLength = 1 << 20
	body := bytes.NewBuffer(slices.Grow(space[:0], int(min(max(r.ContentLength, 0), trustedLength))+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(content, limit+1)); err != nil {
		return nil, schemas.Invalid.Errorf("reading the request: %w", err)
	}
	if int64(body.Len()) > limit {
		// A client that is still sending would see a broken connection in place of the refusal, and retry.
		_ = content.Close() // zstd reads ahead
		_, _ = io.Copy(io.Discard, sent)
		return nil, tooLarge()
	}
	_ = control.SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}

func readJSON(w http.ResponseWriter, r *http.Request, value any) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if !utf8.Valid(body) { // the decoder would replace such bytes, and so change an id or a rule
		return schemas.Invalid.Errorf("the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(value)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return schemas.Invalid.Errorf("%s cannot be a JSON %s", cmp.Or(name, "the body"), mistyped.Value)
	}
	if errors.Is(err, io.EOF) {
		return schemas.Invalid.Errorf("the body is empty, and this call takes a JSON object")
	}
	if err != nil {
		return schemas.Invalid.Errorf("the body is not the JSON that this call takes: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return schemas.Invalid.Errorf("the body goes on after its JSON object")
	}
	return nil
}

// query reads a request's parameters, and keeps the first that is wrong in err.
type query struct {
	values url.Values
	err    error
}

func queryOf(r *http.Request) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = schemas.Invalid.Errorf("the query string is not percent-encoded: %w", err)
	}
	return &query{values, err}
}

func parameter[T any](q *query, name string, otherwise T, what string, parse func(string) (T, error)) T {
	text := q.values.Get(name)
	if text == "" {
		return otherwise
	}
	value, err := parse(text)
	if err != nil && q.err == nil {
		q.err = schemas.Invalid.Errorf("%s must be %s, not %.40q", name, what, text)
	}
	return value
}

func (q *query) flag(name string, otherwise bool) bool {
	return parameter(q, name, otherwise, "true or false", strconv.ParseBool)
}

func (q *query) count(name string, otherwise int) int {
	return parameter(q, name, otherwise, "a whole number up to 65535", func(text string) (int, error) {
		n, err := strconv.ParseUint(text, 10, 16)
		return int(n), err
	})
}

func (q *query) day(name string) schemas.Day {
	return parameter(q, name, 0, "a day such as 2027-01-02", schemas.ParseDay)
}

// list joins a parameter's values, each of which may have commas.
func (q *query) list(name string) (items []string) {
	for _, value := range q.values[name] {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func (q *query) expression() string {
	text := q.values.Get("q")
	if strings.TrimSpace(text) == "" && q.err == nil {
		q.err = schemas.Invalid.Errorf("q must be an audience, such as: anglers and not tver")
	}
	return text
}

// budget is how long an answer from Facts may take.
func (q *query) budget() time.Duration {
	if q.flag("exact", false) {
		return audience.Whole
	}
	return audience.DefaultBudget
}
