package pipeline

import (
	"context"
	"slices"
	"strings"
	"time"

	"shoal/pipeline/catalog"
	"shoal/pipeline/ingest"
	"shoal/pipeline/monitor"
	"shoal/schemas"
)

// Edit stores an edit of the segments and, with wait, returns once past events count toward it.
func (n *Node) Edit(ctx context.Context, edit catalog.SegmentEdit, wait bool) error {
	s, err := n.Catalog.EditSegments(ctx, edit)
	if err != nil || !wait {
		return err
	}
	return n.awaitEdit(ctx, s)
}

func (n *Node) awaitEdit(ctx context.Context, s *catalog.Snapshot) error {
	if err := n.Jobs.AwaitEdit(ctx, s.WantedEdit()); err != nil {
		return err
	}
	return n.spread(ctx)
}

// spread waits until other processes have polled the catalog.
func (n *Node) spread(ctx context.Context) error {
	if n.PrivateCatalog {
		return nil
	}
	return monitor.Sleep(ctx, 2*catalog.PollInterval)
}

// Pin pins the clock, or moves it forward.
func (n *Node) Pin(ctx context.Context, instant int64) error {
	if err := n.Catalog.Pin(ctx, instant); err != nil {
		return err
	}
	return n.spread(ctx)
}

// EditTopics gives sites their topics and, with wait, returns once those apply to past events.
func (n *Node) EditTopics(ctx context.Context, rows schemas.TopicTable, replace, wait bool) error {
	s, err := n.Catalog.EditTopics(ctx, rows, replace)
	if err != nil || !wait {
		return err
	}
	return n.awaitEdit(ctx, s)
}

// Apply adds and changes a file's segments. prune also deletes those from earlier files that it lacks.
func (n *Node) Apply(ctx context.Context, file *ingest.SegmentsFile, prune, wait bool) (applied schemas.Applied, err error) {
	err = n.Edit(ctx, fileEdit(file, prune, &applied), wait)
	return applied, file.Locate(err)
}

// Preview returns what Apply would do, with the sizes before and after, and changes nothing.
func (n *Node) Preview(ctx context.Context, file *ingest.SegmentsFile, prune bool, budget time.Duration) (applied schemas.Applied, err error) {
	err = n.Catalog.With(ctx, func(s *catalog.Snapshot) error {
		planned, err := s.Plan(ctx, fileEdit(file, prune, &applied))
		if err != nil {
			return file.Locate(err)
		}
		// These include the segments that change only through one that they name.
		var revised []string
		for _, segment := range s.Served.Missing(planned.Segments) {
			revised = append(revised, segment.ID)
		}
		after, err := n.Index.Forecast(ctx, s, planned, revised, budget)
		if err != nil {
			return err
		}
		before, err := n.Index.Segments(ctx, func(segment *schemas.Segment) bool { return s.Served.Find(segment.ID) != nil })
		applied.Changes = withSizes(applied.Changes, before, revised, after)
		return err
	})
	return applied, err
}

func withSizes(changes []schemas.Change, before []schemas.SegmentInfo, revised []string, after []schemas.Size) []schemas.Change {
	listed := map[string]bool{}
	for _, change := range changes {
		listed[change.ID] = true
	}
	for _, id := range revised {
		if !listed[id] {
			changes = append(changes, schemas.Change{ID: id, Action: schemas.Unchanged})
		}
	}
	for i := range changes {
		change := &changes[i]
		if at, found := slices.BinarySearchFunc(before, change.ID, func(s schemas.SegmentInfo, id string) int { return strings.Compare(s.ID, id) }); found {
			change.Before = &before[at].Size
		}
		if at, found := slices.BinarySearch(revised, change.ID); found {
			change.After = &after[at]
		} else if change.Action != schemas.Deleted {
			change.After = change.Before
		}
	}
	return changes
}

// fileEdit returns the edit that a file asks for. It lists what it does in applied.
func fileEdit(file *ingest.SegmentsFile, prune bool, applied *schemas.Applied) catalog.SegmentEdit {
	return func(segments map[string]schemas.Segment) error {
		applied.Changes = []schemas.Change{}
		inFile := make(map[string]bool, len(file.Definitions))
		for _, definition := range file.Definitions {
			action := schemas.Added
			if old, exists := segments[definition.ID]; exists && old.Definition == definition {
				action = schemas.Unchanged
			} else if exists {
				action = schemas.Changed
			}
			segments[definition.ID], inFile[definition.ID] = schemas.Segment{Definition: definition, Applied: true}, true
			applied.Changes = append(applied.Changes, schemas.Change{ID: definition.ID, Action: action})
		}
		for id, segment := range segments {
			if prune && segment.Applied && !inFile[id] {
				delete(segments, id)
				applied.Changes = append(applied.Changes, schemas.Change{ID: id, Action: schemas.Deleted})
			}
		}
		slices.SortFunc(applied.Changes[len(file.Definitions):], func(a, b schemas.Change) int { return strings.Compare(a.ID, b.ID) })
		return nil
	}
}
