package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"shoal/schemas"
	"shoal/segmenter"
	"shoal/segmenter/rule"
)

// SegmentEdit changes the wanted segments, given by id. It may be called more than once.
type SegmentEdit func(segments map[string]schemas.Segment) error

// EditSegments checks and stores an edit. The snapshot's WantedEdit says when it is served.
func (c *Catalog) EditSegments(ctx context.Context, edit SegmentEdit) (*Snapshot, error) {
	return c.change(ctx, func(s *Snapshot, h *head) error {
		rules, err := s.plan(ctx, edit, &h.Latest)
		if err != nil {
			return err
		}
		if sameSegments(rules.Segments, s.Wanted.Segments) {
			return errUnchanged
		}
		return c.want(ctx, s, h, rules)
	})
}

func sameSegments(a, b []schemas.Segment) bool {
	return slices.EqualFunc(a, b, func(x, y schemas.Segment) bool {
		return x.Definition == y.Definition && x.Applied == y.Applied && x.Revision == y.Revision
	})
}

// Plan returns the rules that an edit would give, and stores nothing.
func (s *Snapshot) Plan(ctx context.Context, edit SegmentEdit) (segmenter.RuleSet, error) {
	latest := s.head.Latest
	return s.plan(ctx, edit, &latest)
}

// Draft returns a segment that is not stored, with the served segments that it depends on.
func (s *Snapshot) Draft(ctx context.Context, draft schemas.Definition) (segmenter.RuleSet, error) {
	rules, err := s.Served.Rules(ctx)
	if err != nil {
		return rules, err
	}
	expr, err := rule.Parse(draft.Rule, s.Settings.Retention)
	if err != nil {
		return rules, &schemas.Refusal{Err: err}
	}
	rules = rules.Only(rule.References(expr)...)
	rules.Segments = append(rules.Segments, schemas.Segment{Definition: draft})
	return rules, rules.Revise(s.Settings, nil, new(schemas.Revision))
}

func (s *Snapshot) plan(ctx context.Context, edit SegmentEdit, latest *schemas.Revision) (segmenter.RuleSet, error) {
	rules, err := s.Wanted.Rules(ctx)
	if err != nil {
		return rules, err
	}
	byID := make(map[string]schemas.Segment, len(rules.Segments))
	for _, segment := range rules.Segments {
		byID[segment.ID] = segment
	}
	if err := edit(byID); err != nil {
		return rules, err
	}
	rules.Segments = slices.SortedFunc(maps.Values(byID), func(a, b schemas.Segment) int { return strings.Compare(a.ID, b.ID) })
	for _, segment := range rules.Segments {
		for _, used := range segment.Uses {
			if _, kept := byID[used]; !kept {
				return rules, schemas.Conflict.Errorf("segment %s cannot be deleted: %s names it", used, segment.ID)
			}
		}
	}
	return rules, s.revise(rules, latest)
}

func (s *Snapshot) revise(rules segmenter.RuleSet, latest *schemas.Revision) error {
	earlier := s.Wanted.Segments
	if s.Building != nil {
		earlier = slices.Concat(earlier, s.Building.Segments, s.Served.Segments)
	}
	return rules.Revise(s.Settings, earlier, latest)
}

// want makes rules the wanted ones, and serves at once whatever needs no backfill.
func (c *Catalog) want(ctx context.Context, s *Snapshot, h *head, rules segmenter.RuleSet) (err error) {
	segments := rules.Segments
	h.Settled, h.Wanted.Edit = true, h.Version
	if h.Wanted.Segments, err = c.writeSegments(ctx, segments); err != nil {
		return err
	}
	c.written.Store(writtenRuleSet(h.Wanted, rules))
	if len(s.Served.Missing(segments)) == 0 {
		h.Served, h.Building = h.Wanted, setRef{}
		return nil
	}
	if h.Served.Segments, err = c.trim(ctx, s.Served, segments); err != nil {
		return err
	}
	if s.Building == nil {
		h.Building = h.Wanted
		return nil
	}
	h.Building.Segments, err = c.trim(ctx, s.Building, segments)
	return err
}

// trim gives an older rule set the wanted deletions, names and hiding, which should not wait for a backfill.
func (c *Catalog) trim(ctx context.Context, older *RuleSet, wanted []schemas.Segment) (blob, error) {
	ids := make([]string, len(wanted))
	for i, segment := range wanted {
		ids[i] = segment.ID
	}
	kept := segmenter.RuleSet{Segments: older.Segments}.Only(ids...).Segments
	slices.SortFunc(kept, func(a, b schemas.Segment) int { return strings.Compare(a.ID, b.ID) })
	for i := range kept {
		if at, found := slices.BinarySearch(ids, kept[i].ID); found {
			kept[i].Name, kept[i].IAB, kept[i].Hidden = wanted[at].Name, wanted[at].IAB, wanted[at].Hidden
		}
	}
	if sameSegments(kept, older.Segments) {
		return older.ref.Segments, nil
	}
	return c.writeSegments(ctx, kept)
}

func (c *Catalog) writeSegments(ctx context.Context, segments []schemas.Segment) (blob, error) {
	data, err := marshal(segments)
	if err != nil {
		return blob{}, err
	}
	return writeBlob(ctx, c.store, data)
}

// Backfill identifies the backfill under way. It is zero if there is none.
func (s *Snapshot) Backfill() uint64 { return s.head.Building.Edit }

// WantedEdit numbers the last edit made.
func (s *Snapshot) WantedEdit() uint64 { return s.head.Wanted.Edit }

// ServedEdit numbers the last edit that readers see whole.
func (s *Snapshot) ServedEdit() uint64 { return s.head.Served.Edit }

// editRange is the edits after one, up to and with another.
type editRange struct {
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
}

// Cancelled reports whether a recent edit was dropped with its backfill.
func (s *Snapshot) Cancelled(edit uint64) bool {
	return slices.ContainsFunc(s.head.Cancelled, func(r editRange) bool { return r.After < edit && edit <= r.Through })
}

// Promote serves the rules of a finished backfill, and starts the next if edits are waiting.
func (c *Catalog) Promote(ctx context.Context, backfill uint64) (*Snapshot, error) {
	return c.change(ctx, func(s *Snapshot, h *head) error {
		switch {
		case s.Building == nil || s.Backfill() != backfill:
			return errUnchanged
		case len(s.Building.Missing(s.Wanted.Segments)) == 0:
			h.Served, h.Building = h.Wanted, setRef{}
		default:
			h.Served, h.Building = h.Building, h.Wanted
		}
		return nil
	})
}

// CancelBackfill drops the edits that are not served yet.
func (c *Catalog) CancelBackfill(ctx context.Context) error {
	_, err := c.change(ctx, func(s *Snapshot, h *head) error {
		if s.Building == nil {
			return schemas.NotFound.Errorf("no backfill is under way")
		}
		const remembered = 8
		h.Cancelled = append([]editRange{{h.Served.Edit, h.Wanted.Edit}}, h.Cancelled[:min(len(h.Cancelled), remembered-1)]...)
		h.Wanted, h.Building = h.Served, setRef{}
		return nil
	})
	return err
}
