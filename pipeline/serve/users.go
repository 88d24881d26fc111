package serve

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-faster/jx"

	"shoal/pipeline/catalog"
	"shoal/pipeline/lookup"
	"shoal/schemas"
)

var userRoutes = []route{
	{lookupRoute, bidders, reader, (*Server).getUserSegments},
	{"POST /v1/lookup", bidders, reader, (*Server).postLookup},
	{"GET /v1/users/{id}", analysts, analyst, (*Server).getUser},
	{"GET /v1/users/{id}/explain/{segment}", analysts, analyst, (*Server).getExplanation},
	{"POST /v1/openrtb", bidders, reader, (*Server).postOpenRTB},
	{"DELETE /v1/users/{id}", editors, nil, (*Server).deleteUser},
	{"GET /v1/users/{id}/data", operators, nil, (*Server).getUserData},
}

// narrowing returns the segments that a lookup is narrowed to, or nil for all.
func narrowing(r *http.Request) (only map[string]bool, err error) {
	q := queryOf(r)
	for _, id := range q.list("segments") {
		if only == nil {
			only = map[string]bool{}
		}
		only[id] = true
	}
	return only, q.err
}

// sendLookups answers with each user's segments, between two pieces of JSON.
func (s *Server) sendLookups(w http.ResponseWriter, r *http.Request, users []string, before, after string) error {
	only, err := narrowing(r)
	if err != nil {
		return err
	}
	body, err := s.node.Users.Append(r.Context(), append(make([]byte, 0, 256*len(users)), before...), users, only)
	if err == nil {
		send(w, http.StatusOK, append(body, after...))
	}
	return err
}

func (s *Server) getUserSegments(w http.ResponseWriter, r *http.Request) error {
	return s.sendLookups(w, r, []string{r.PathValue("id")}, "", "\n")
}

// userID is text or, as in an event, a whole number taken digit for digit.
type userID string

func (u *userID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(u))
	}
	if *u = userID(data); strings.TrimLeft(string(data), "-0123456789") != "" {
		return fmt.Errorf("a user is text or a whole number, not %.40s", data)
	}
	return nil
}

// userList counts before it decodes: a body has room for eight million users.
type userList struct {
	ids     []userID
	tooMany bool
}

func (l *userList) UnmarshalJSON(data []byte) error {
	count := 0
	_ = jx.DecodeBytes(data).Arr(func(in *jx.Decoder) error { // what is no array fails below
		count++
		return in.Skip()
	})
	if l.tooMany = count > lookup.MaxUsers; l.tooMany {
		return nil
	}
	return json.Unmarshal(data, &l.ids)
}

func (s *Server) postLookup(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Users userList `json:"users"`
	}
	switch err := readJSON(w, r, &request); {
	case err != nil:
		return err
	case request.Users.tooMany:
		return schemas.TooLarge.Errorf("a lookup takes up to %d users", lookup.MaxUsers)
	case request.Users.ids == nil:
		return schemas.Invalid.Errorf(`the body must list users, as in {"users":["u1","u2"]}`)
	}
	users := make([]string, len(request.Users.ids))
	for i, user := range request.Users.ids {
		users[i] = string(user)
	}
	return s.sendLookups(w, r, users, `{"users":[`, "]}\n")
}

func (s *Server) getUser(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	events := q.count("events", 100)
	if q.err != nil {
		return q.err
	}
	return answer(w)(s.node.Users.Detail(r.Context(), r.PathValue("id"), events))
}

func (s *Server) getExplanation(w http.ResponseWriter, r *http.Request) error {
	return answer(w)(s.node.Users.Explain(r.Context(), r.PathValue("id"), r.PathValue("segment")))
}

func (s *Server) postOpenRTB(w http.ResponseWriter, r *http.Request) error {
	const largestBidRequest = 1 << 20
	body, err := readUpTo(w, r, nil, largestBidRequest, "send one bid request at a time")
	if err != nil {
		return err
	}
	request, err := s.node.OpenRTB.Read(body)
	if err != nil {
		return err
	}
	if user := request.User(s.node.Vendor); user != "" && !optsOut(r) {
		var space [32]catalog.Membership
		memberships, err := s.node.Users.Memberships(r.Context(), space[:0], user)
		if err != nil {
			return err
		}
		body = request.With(memberships)
	}
	send(w, http.StatusOK, body)
	return nil
}

func (s *Server) deleteUser(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	optOut := q.flag("opt_out", false)
	if q.err != nil {
		return q.err
	}
	// A misspelt opt-out would otherwise pass for one.
	if delete(q.values, "opt_out"); len(q.values) > 0 {
		return schemas.Invalid.Errorf("this call's only parameter is opt_out")
	}
	return answer(w)(s.node.Writer.Erase(r.Context(), r.PathValue("id"), optOut))
}

func (s *Server) getUserData(w http.ResponseWriter, r *http.Request) error {
	return answer(w)(s.node.UserData(r.Context(), r.PathValue("id")))
}
