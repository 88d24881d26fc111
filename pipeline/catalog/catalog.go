// Package catalog is what every process must agree on: the settings, the clock, the rules, and who is erased.
//
// All of it hangs from one small document, the head, so one read tells whether anything changed
// and one compare-and-set changes it. There are up to three rule sets at a time. Readers get the
// served one, a backfill prepares the building one, and edits meanwhile gather in the wanted one.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"shoal/pipeline/erasure"
	"shoal/schemas"
	"shoal/storage"
)

const headKey = "head"

// PollInterval is how often Watch looks for another process's changes.
const PollInterval = 100 * time.Millisecond

// head is the root document.
type head struct {
	Version   uint64 `json:"version"` // rises with every change
	Created   int64  `json:"created"`
	Retention int64  `json:"retention"`
	Zone      string `json:"timezone"`
	Pin       int64  `json:"pin,omitempty"`     // the clock, if it is pinned
	Settled   bool   `json:"settled,omitempty"` // the store is in use: the three above are fixed

	Latest   schemas.Revision `json:"latest"`
	Served   setRef           `json:"served"`
	Building setRef           `json:"building,omitzero"`
	Wanted   setRef           `json:"wanted"`

	// Cancelled is the edits that the last few cancelled backfills took with them.
	Cancelled []editRange `json:"cancelled,omitempty"`

	Editions   []Edition `json:"editions,omitempty"`
	Former     []Edition `json:"former,omitempty"`     // the editions before the last was opened
	Rebuilding bool      `json:"rebuilding,omitempty"` // the last edition is not complete

	Erased graveyard `json:"erased,omitzero"`
}

// Catalog reads and changes the head, and keeps the newest snapshot that it has seen.
type Catalog struct {
	store   storage.Catalog
	wall    func() time.Time
	log     *slog.Logger
	current atomic.Pointer[Snapshot]
	loading sync.Mutex
	written atomic.Pointer[RuleSet] // by the last edit here, so that the next snapshot need not read it back

	tombstones erasure.Set
	burying    sync.Mutex
}

// Open reads the catalog, making it if it is new. wall is the real time.
func Open(ctx context.Context, store storage.Catalog, settings Settings, wall func() time.Time, log *slog.Logger) (*Catalog, error) {
	c := &Catalog{store: store, wall: wall, log: log}
	_, err := c.change(ctx, func(_ *Snapshot, h *head) error { return settings.apply(h, wall().UnixMilli()) })
	return c, err
}

// Store returns the store, for the documents that other stages keep in it.
func (c *Catalog) Store() storage.Catalog { return c.store }

// Cached returns the newest snapshot that this process has read.
func (c *Catalog) Cached() *Snapshot { return c.current.Load() }

// Refresh returns a snapshot with every change made before the call.
func (c *Catalog) Refresh(ctx context.Context) (s *Snapshot, err error) {
	for err = errRetired; errors.Is(err, errRetired); {
		var doc Document[head]
		if doc, err = Get[head](ctx, c.store, headKey); err == nil {
			s, err = c.adopt(ctx, doc)
		}
	}
	return s, err
}

// With calls use with a fresh snapshot, and again if an edit retires that before use has loaded what it needs.
func (c *Catalog) With(ctx context.Context, use func(*Snapshot) error) error {
	for {
		s, err := c.Refresh(ctx)
		if err == nil {
			err = use(s)
		}
		if !errors.Is(err, errRetired) {
			return err
		}
	}
}

func (c *Catalog) adopt(ctx context.Context, doc Document[head]) (*Snapshot, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	previous := c.current.Load()
	if previous != nil && previous.stored != 0 {
		if doc.Version == 0 {
			return nil, errors.New("the catalog has been emptied under this process: restore it, and restart")
		}
		if previous.head.Version >= doc.Value.Version {
			return previous, nil
		}
	}
	if err := c.loadTombstones(ctx, previous, doc.Value.Erased); err != nil {
		return nil, err
	}
	s, err := newSnapshot(ctx, c.store, doc, previous, c.written.Swap(nil))
	if err == nil {
		c.current.Store(s)
	}
	return s, err
}

// Watch keeps Cached fresh until ctx ends. While the store is down, the last snapshot stays.
func (c *Catalog) Watch(ctx context.Context) {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(PollInterval):
		}
		_, err := c.Refresh(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			c.log.Warn("cannot read the catalog; going on with the rules last read", "error", err)
		}
		failing = err != nil
	}
}

// errUnchanged tells change that there is nothing to write.
var errUnchanged = errors.New("unchanged")

// change has edit alter a copy of the newest head, and writes that, until no other writer is in the way.
func (c *Catalog) change(ctx context.Context, edit func(*Snapshot, *head) error) (*Snapshot, error) {
	for {
		s, err := c.Refresh(ctx)
		if err != nil {
			return nil, err
		}
		doc := Document[head]{Key: headKey, Version: s.stored, Value: s.head}
		doc.Value.Version++
		if err = edit(s, &doc.Value); err == nil {
			if err = doc.Put(ctx, c.store); errors.Is(err, storage.ErrConflict) {
				// A driver that repeats a write can conflict with itself, and then the new blobs are in use.
				if winner, err := Get[head](ctx, c.store, headKey); err == nil {
					c.retire(ctx, doc.Value, winner.Value)
				}
			}
		}
		switch {
		case errors.Is(err, errUnchanged):
			return s, nil
		case errors.Is(err, storage.ErrConflict), errors.Is(err, errRetired):
			continue
		case err != nil:
			return nil, err
		}
		c.retire(ctx, s.head, doc.Value)
		return c.Refresh(ctx)
	}
}
