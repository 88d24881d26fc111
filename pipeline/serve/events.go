package serve

import (
	"net/http"
	"slices"
	"sync"

	"shoal/pipeline/access"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// eventBodies spares the collector what would be most of a busy server's garbage.
var eventBodies = sync.Pool{New: func() any { return new([]byte) }}

func (s *Server) postEvents(w http.ResponseWriter, r *http.Request) (err error) {
	body := eventBodies.Get().(*[]byte)
	defer eventBodies.Put(body)
	if *body, err = readBodyInto(*body, w, r); err != nil {
		return err
	}
	receipt, err := s.receive(r, ingest.JSONEvents(*body))
	if err != nil {
		return err
	}
	return sendJSON(w, http.StatusAccepted, receipt)
}

// optsOut reports whether a request has the Global Privacy Control's signal.
func optsOut(r *http.Request) bool { return slices.Contains(r.Header["Sec-Gpc"], "1") }

// receive takes the events that came through any door but that of files. It fails if all are rejected.
func (s *Server) receive(r *http.Request, events ingest.Events) (schemas.Receipt, error) {
	q := queryOf(r)
	wait := q.flag("wait", false)
	if q.err != nil {
		return schemas.Receipt{}, q.err
	}
	request := ingest.Request{Source: access.Caller(r.Context()).Source, Refused: optsOut(r), Events: events}
	receipt, err := s.node.Receive(r.Context(), request, wait)
	if err != nil {
		return receipt, err
	}
	return receipt, failureOf(receipt, nil)
}

func failureOf(receipt schemas.Receipt, err error) error {
	if err == nil && receipt.AllRejected() {
		first := receipt.Rejected[0]
		err = schemas.Invalid.Errorf("every row was rejected; line %d: %s", first.Line, first.Reason)
	}
	if err != nil {
		return receiptError{err, receipt}
	}
	return nil
}

func sendReceipt(w http.ResponseWriter, status int, receipt schemas.Receipt, err error) error {
	if err := failureOf(receipt, err); err != nil {
		return err
	}
	return sendJSON(w, status, receipt)
}
