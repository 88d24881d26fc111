package serve

import (
	"cmp"
	"io"
	"net/http"
	"time"

	"shoal/pipeline/access"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

func (s *Server) postImport(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	mapped, err := ingest.ParseMap(q.values["map"])
	opts := ingest.Options{Source: access.Caller(r.Context()).Source, Refused: optsOut(r), Flags: ingest.Flags{
		Map: mapped, Columns: q.list("columns"), Host: q.values.Get("host"),
		Timezone: q.values.Get("timezone"), DateOrder: q.values.Get("date_order"), Decimal: q.values.Get("decimal"),
	}}
	q.err = cmp.Or(q.err, err)
	return takeRows(w, q, func(rejects *ingest.Rejects) (schemas.Receipt, error) {
		file, err := ingest.SizedEvents(unhurriedBody(w, r), r.ContentLength)
		if err != nil {
			return schemas.Receipt{}, err
		}
		opts.Rejects = rejects
		return s.node.Import(r.Context(), file, opts)
	})
}

func (s *Server) postTopics(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	replace, wait := q.flag("replace", false), q.flag("wait", true)
	return takeRows(w, q, func(rejects *ingest.Rejects) (schemas.Receipt, error) {
		file, err := ingest.SizedTable(unhurriedBody(w, r), r.ContentLength)
		if err != nil {
			return schemas.Receipt{}, err
		}
		rows, receipt, err := ingest.ReadTopics(file, rejects)
		if err == nil && !receipt.AllRejected() {
			err = s.node.EditTopics(r.Context(), rows, replace, wait)
		}
		if err != nil {
			return schemas.Receipt{}, err // no row was kept
		}
		return receipt, nil
	})
}

// unhurriedBody lifts the limit on a body's time: a file may be large, or come from a pipe.
func unhurriedBody(w http.ResponseWriter, r *http.Request) io.Reader {
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // there may be no connection
	return r.Body
}

// takeRows answers with a file's receipt. If the caller asks for the rejected rows and there are any,
// the answer is 207: a line with the receipt or the problem, and then the rows.
func takeRows(w http.ResponseWriter, q *query, read func(*ingest.Rejects) (schemas.Receipt, error)) error {
	var rejects *ingest.Rejects
	if q.flag("rejects", false) {
		rejects = new(ingest.Rejects)
		defer rejects.Close()
	}
	if q.err != nil {
		return q.err
	}
	receipt, err := read(rejects)
	if rejects == nil || receipt.RejectedCount == 0 || err != nil && !schemas.IsRefusal(err) {
		return sendReceipt(w, http.StatusOK, receipt, err)
	}
	rows, failure := rejects.Lines()
	if failure != nil {
		return receiptError{failure, receipt}
	}
	first := firstLine{ResponseWriter: w}
	if err := sendReceipt(first, http.StatusOK, receipt, err); err != nil {
		sendProblem(first, problemOf(err))
	}
	if _, err := io.Copy(w, rows); err != nil {
		panic(http.ErrAbortHandler) // the status has gone out, so only a broken connection can show that rows are missing
	}
	return nil
}

// firstLine makes what would have been the whole answer the first line of a 207.
type firstLine struct{ http.ResponseWriter }

func (w firstLine) WriteHeader(int) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.ResponseWriter.WriteHeader(http.StatusMultiStatus)
}
