package pipelinetest

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shoal/pipeline"
	"shoal/pipeline/audience"
	"shoal/pipeline/catalog"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// Node is a node with shorthands that fail the test on an error.
type Node struct {
	*pipeline.Node
	t testing.TB
}

// Event returns a user's event with a name, on a site.
func Event(user string, at time.Time, name, site string) json.RawMessage {
	return fmt.Appendf(nil, `{"user":%q,"time":%d,"event":%q,"url":"https://%s/"}`, user, at.UnixMilli(), name, site)
}

// Lines returns events as JSON Lines.
func Lines(events []json.RawMessage) (lines []byte) {
	for _, event := range events {
		lines = append(append(lines, event...), '\n')
	}
	return lines
}

// Segments is an edit that leaves just these rules, by id.
func Segments(rules map[string]string) catalog.SegmentEdit {
	return func(segments map[string]schemas.Segment) error {
		clear(segments)
		for id, rule := range rules {
			segments[id] = schemas.Segment{Definition: schemas.Definition{ID: id, Rule: rule}}
		}
		return nil
	}
}

// SetSegments replaces the segments.
func (n *Node) SetSegments(rules map[string]string, wait bool) {
	n.t.Helper()
	require.NoError(n.t, n.Edit(n.t.Context(), Segments(rules), wait))
}

// SetTopics replaces the topics table.
func (n *Node) SetTopics(table map[string][]string, wait bool) {
	n.t.Helper()
	rows := [][]string{{"site", "topic"}, {"unused.example", "unused"}}
	for _, site := range slices.Sorted(maps.Keys(table)) {
		for _, topic := range table[site] {
			rows = append(rows, []string{site, topic})
		}
	}
	var file bytes.Buffer
	require.NoError(n.t, csv.NewWriter(&file).WriteAll(rows))
	read, receipt, err := ingest.ReadTopics(&file, nil)
	require.NoError(n.t, err)
	require.Empty(n.t, receipt.Rejected)
	require.NoError(n.t, n.EditTopics(n.t.Context(), read, true, wait))
}

// AwaitEdits returns once every edit so far is served.
func (n *Node) AwaitEdits() {
	n.t.Helper()
	s, err := n.Catalog.Refresh(n.t.Context())
	require.NoError(n.t, err)
	require.NoError(n.t, n.Jobs.AwaitEdit(n.t.Context(), s.WantedEdit()))
}

// Load imports events.
func (n *Node) Load(events ...json.RawMessage) {
	n.t.Helper()
	receipt, err := n.Import(n.t.Context(), bytes.NewReader(Lines(events)), ingest.Options{})
	require.NoError(n.t, err)
	require.Equal(n.t, len(events), receipt.Accepted, "%+v", receipt)
}

// Send publishes events as one request.
func (n *Node) Send(wait bool, events ...json.RawMessage) {
	n.t.Helper()
	receipt, err := n.Publish(n.t.Context(), Lines(events), wait)
	require.NoError(n.t, err)
	require.Equal(n.t, len(events), receipt.Accepted, "%+v", receipt)
}

// MoveTo moves the pinned clock.
func (n *Node) MoveTo(now time.Time) {
	n.t.Helper()
	require.NoError(n.t, n.Catalog.Pin(n.t.Context(), now.UnixMilli()))
}

// Nightly runs the nightly job.
func (n *Node) Nightly() schemas.NightlyRun {
	n.t.Helper()
	run, err := n.Jobs.RunNightly(n.t.Context(), 0, 0)
	require.NoError(n.t, err)
	return run
}

// Export returns the users of an audience or, with no expression, every membership.
func (n *Node) Export(expression string) (all []audience.Row) {
	n.t.Helper()
	require.NoError(n.t, n.Index.Export(n.t.Context(), expression, func(rows []audience.Row) error {
		all = append(all, rows...)
		return nil
	}))
	return all
}

// Reach returns the size of an audience, which must be exact.
func (n *Node) Reach(expression string) int {
	n.t.Helper()
	size, err := n.Index.Reach(n.t.Context(), expression, audience.Whole)
	require.NoError(n.t, err)
	require.Equal(n.t, schemas.Size{Users: size.Users, Low: size.Users, High: size.Users, Exact: true}, size)
	return int(size.Users)
}

// Seen returns an audience's reach over the days of two instants.
func (n *Node) Seen(expression string, from, to time.Time) int {
	n.t.Helper()
	s := n.Catalog.Cached()
	size, err := n.Index.PeriodReach(n.t.Context(), expression, s.Day(from.UnixMilli()), s.Day(to.UnixMilli()))
	require.NoError(n.t, err)
	return int(size.Users)
}

// Lookup returns users' memberships as a bidder gets them.
func (n *Node) Lookup(users ...string) (rows []audience.Row) {
	n.t.Helper()
	body, err := n.Users.Append(n.t.Context(), []byte("["), users, nil)
	require.NoError(n.t, err)
	var answers []schemas.UserSegments
	require.NoError(n.t, json.Unmarshal(append(body, ']'), &answers))
	for _, answer := range answers {
		for _, m := range answer.Segments {
			rows = append(rows, audience.Row{User: answer.User, Segment: m.ID, Until: m.Until})
		}
	}
	return rows
}

// Publish receives JSON events from no particular sender.
func (n *Node) Publish(ctx context.Context, body []byte, wait bool) (schemas.Receipt, error) {
	return n.Receive(ctx, ingest.Request{Events: ingest.JSONEvents(body)}, wait)
}
