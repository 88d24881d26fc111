package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"shoal/schemas"
	"shoal/segmenter"
	"shoal/storage"
)

// Snapshot is the catalog at one version. It never changes.
type Snapshot struct {
	Settings segmenter.Settings
	// Building is nil unless a backfill is under way.
	Served, Building, Wanted *RuleSet

	head     head
	stored   uint64 // the head's version in the store
	programs *programs
}

// programs are compiled on first use, and shared by the snapshots that have the same rules.
type programs struct{ whole, served, pending lazy[*segmenter.Program] }

func newSnapshot(ctx context.Context, store storage.Catalog, doc Document[head], previous *Snapshot, written *RuleSet) (*Snapshot, error) {
	h := doc.Value
	zone, err := time.LoadLocation(h.Zone)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Settings: segmenter.Settings{Retention: h.Retention, Zone: zone}, head: h, stored: doc.Version, programs: new(programs)}
	loaded := []*RuleSet{written}
	if previous != nil {
		loaded = append(loaded, previous.Served, previous.Building, previous.Wanted)
		if was := previous.head; was.Served == h.Served && was.Building == h.Building && was.Retention == h.Retention && was.Zone == h.Zone {
			s.programs = previous.programs
		}
	}
	if s.Served, err = loadRuleSet(ctx, store, h.Served, loaded); err != nil {
		return nil, err
	}
	if s.Wanted, err = loadRuleSet(ctx, store, h.Wanted, append(loaded, s.Served)); err != nil {
		return nil, err
	}
	if h.Building != (setRef{}) {
		s.Building, err = loadRuleSet(ctx, store, h.Building, append(loaded, s.Served, s.Wanted))
	}
	return s, err
}

// Version rises with every change to the catalog.
func (s *Snapshot) Version() uint64 { return s.head.Version }

// Pinned reports whether the clock is pinned.
func (s *Snapshot) Pinned() bool { return s.head.Pin != 0 }

// Created returns the store's time when it was made.
func (s *Snapshot) Created() int64 { return s.head.Created }

// Day returns the calendar day of an instant.
func (s *Snapshot) Day(instant int64) schemas.Day { return schemas.DayOf(instant, s.Settings.Zone) }

// TTL returns how long a store must keep something that is needed until an instant.
func (s *Snapshot) TTL(until, now int64) time.Duration {
	if s.Pinned() {
		return 0
	}
	const margin = time.Hour // for clocks that differ
	return time.Duration(max(0, until-now))*time.Millisecond + margin
}

// Program returns what workers fold with: the served rules, and those being backfilled.
func (s *Snapshot) Program(ctx context.Context) (*segmenter.Program, error) {
	if s.Building == nil {
		return s.ServedProgram(ctx)
	}
	return s.programs.whole.get(func() (*segmenter.Program, error) { return s.compile(ctx, nil, s.Served, s.Building) })
}

// ServedProgram returns the served rules alone.
func (s *Snapshot) ServedProgram(ctx context.Context) (*segmenter.Program, error) {
	return s.programs.served.get(func() (*segmenter.Program, error) { return s.compile(ctx, nil, s.Served) })
}

// PendingProgram returns the segments that the backfill under way is for, with those they name.
func (s *Snapshot) PendingProgram(ctx context.Context) (*segmenter.Program, error) {
	return s.programs.pending.get(func() (*segmenter.Program, error) {
		if len(s.Served.Segments) == 0 {
			return s.Program(ctx) // it is the same
		}
		ids := []string{}
		for _, segment := range s.Served.Missing(s.Building.Segments) {
			ids = append(ids, segment.ID)
		}
		return s.compile(ctx, ids, s.Building)
	})
}

func (s *Snapshot) compile(ctx context.Context, only []string, sets ...*RuleSet) (_ *segmenter.Program, err error) {
	rules := make([]segmenter.RuleSet, len(sets))
	for i, set := range sets {
		if rules[i], err = set.Rules(ctx); err != nil {
			return nil, err
		}
		if only != nil {
			rules[i] = rules[i].Only(only...)
		}
	}
	return segmenter.Compile(s.Settings, rules...)
}

// Revisions returns the revisions that are served, or are to be.
func (s *Snapshot) Revisions() (revisions []schemas.Revision) {
	for _, set := range []*RuleSet{s.Served, cmp.Or(s.Building, s.Served), s.Wanted} {
		for _, segment := range set.Segments {
			revisions = append(revisions, segment.Revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

// Segment returns a served segment, or a refusal that says why there is none.
func (s *Snapshot) Segment(id string) (*schemas.Segment, error) {
	if segment := s.Served.Find(id); segment != nil {
		return segment, nil
	}
	if s.Wanted.Find(id) != nil {
		return nil, schemas.Conflict.Errorf("segment %s is still being backfilled", id)
	}
	return nil, schemas.NotFound.Errorf("%s", segmenter.UnknownSegment(id, s.Served.Segments))
}

// Latest returns the highest revision ever made.
func (s *Snapshot) Latest() schemas.Revision { return s.head.Latest }

// Folds reports whether workers fold a revision.
func (s *Snapshot) Folds(revision schemas.Revision) bool {
	return revision == schemas.Known || s.Served.Has(revision) || s.Building != nil && s.Building.Has(revision)
}

// Program returns a fresh snapshot with its program.
func (c *Catalog) Program(ctx context.Context) (s *Snapshot, program *segmenter.Program, err error) {
	err = c.With(ctx, func(fresh *Snapshot) (err error) {
		s = fresh
		program, err = s.Program(ctx)
		return err
	})
	return s, program, err
}

// lazy is a value made on first use. Unlike sync.OnceValues, it tries again after an error.
type lazy[T any] struct {
	mu    sync.Mutex
	value T
	made  bool
}

func (l *lazy[T]) get(create func() (T, error)) (_ T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		l.value, err = create()
		l.made = err == nil
	}
	return l.value, err
}
