package catalog

import (
	"context"
	"slices"
	"strings"

	"shoal/schemas"
	"shoal/segmenter"
	"shoal/segmenter/enrich"
	"shoal/storage"
)

// setRef is a rule set as the head has it.
type setRef struct {
	Segments blob   `json:"segments,omitzero"`
	Topics   blob   `json:"topics,omitzero"`
	Edit     uint64 `json:"edit,omitempty"` // the catalog's version after the last edit that it has
}

// RuleSet is segments and a topics table. The table is loaded only if something needs it.
type RuleSet struct {
	Segments []schemas.Segment // by id

	ref        setRef
	store      storage.Catalog
	byRevision map[schemas.Revision]int
	defaults   []int
	topics     *lazy[*enrich.Topics]
}

// loadRuleSet reads a rule set, sharing what it can with those already loaded.
func loadRuleSet(ctx context.Context, store storage.Catalog, ref setRef, loaded []*RuleSet) (*RuleSet, error) {
	set := &RuleSet{ref: ref, store: store, topics: new(lazy[*enrich.Topics])}
	for _, other := range loaded {
		if other != nil && other.ref.Topics == ref.Topics {
			set.topics = other.topics
		}
		if other != nil && other.ref.Segments == ref.Segments {
			set.Segments, set.byRevision, set.defaults = other.Segments, other.byRevision, other.defaults
		}
	}
	if set.byRevision != nil || ref.Segments == (blob{}) {
		return set, nil
	}
	data, err := ref.Segments.read(ctx, store)
	if err != nil {
		return nil, err
	}
	err = unmarshal("segments", data, &set.Segments)
	set.index()
	return set, err
}

// writtenRuleSet returns what loadRuleSet can share of rules that have just been stored.
func writtenRuleSet(ref setRef, rules segmenter.RuleSet) *RuleSet {
	set := &RuleSet{Segments: rules.Segments, ref: ref, topics: &lazy[*enrich.Topics]{value: rules.Topics, made: true}}
	set.index()
	return set
}

func (r *RuleSet) index() {
	r.byRevision = make(map[schemas.Revision]int, len(r.Segments))
	for i, segment := range r.Segments {
		if r.byRevision[segment.Revision] = i; segment.Default {
			r.defaults = append(r.defaults, i)
		}
	}
}

// Find returns the segment with an id, or nil.
func (r *RuleSet) Find(id string) *schemas.Segment {
	i, found := slices.BinarySearchFunc(r.Segments, id, func(s schemas.Segment, id string) int { return strings.Compare(s.ID, id) })
	if !found {
		return nil
	}
	return &r.Segments[i]
}

// Has reports whether one of the segments is at a revision.
func (r *RuleSet) Has(revision schemas.Revision) bool {
	_, found := r.byRevision[revision]
	return found
}

// Missing returns those of the segments whose revisions the set lacks.
func (r *RuleSet) Missing(segments []schemas.Segment) []schemas.Segment {
	return slices.DeleteFunc(slices.Clone(segments), func(s schemas.Segment) bool { return r.Has(s.Revision) })
}

func (r *RuleSet) table(ctx context.Context) (schemas.TopicTable, error) {
	if r.ref.Topics == (blob{}) {
		return schemas.TopicTable{}, nil
	}
	data, err := r.ref.Topics.read(ctx, r.store)
	if err != nil {
		return schemas.TopicTable{}, err
	}
	return schemas.DecodeTopics(data)
}

// Rules returns the set as the segmenter takes it.
func (r *RuleSet) Rules(ctx context.Context) (segmenter.RuleSet, error) {
	topics, err := r.topics.get(func() (*enrich.Topics, error) {
		table, err := r.table(ctx)
		return enrich.IndexTopics(table), err
	})
	return segmenter.RuleSet{Segments: r.Segments, Topics: topics}, err
}

// Membership is a segment that a user is in.
type Membership struct {
	Segment *schemas.Segment
	Until   int64
}

// Memberships appends, by id, the segments that a timeline puts its user in at an instant.
func (r *RuleSet) Memberships(dst []Membership, timeline *schemas.Timeline, now int64) (_ []Membership, known bool) {
	now = timeline.Clamp(now)
	known, forgotten := timeline.Of(schemas.Known).At(now)
	if !known {
		return dst, false
	}
	first := len(dst)
	add := func(segment *schemas.Segment, flips schemas.Flips) {
		if flipped, changes := flips.At(now); flipped != segment.Default {
			dst = append(dst, Membership{segment, min(changes, forgotten)})
		}
	}
	for _, strand := range timeline.Strands {
		if i, served := r.byRevision[strand.Revision]; served && !r.Segments[i].Default {
			add(&r.Segments[i], strand.Flips)
		}
	}
	for _, i := range r.defaults {
		add(&r.Segments[i], timeline.Of(r.Segments[i].Revision))
	}
	slices.SortFunc(dst[first:], func(a, b Membership) int { return strings.Compare(a.Segment.ID, b.Segment.ID) })
	return dst, true
}
