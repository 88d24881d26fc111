package realtime

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"shoal/pipeline/catalog"
	"shoal/schemas"
	"shoal/segmenter"
	"shoal/storage"
)

// Tally gathers sightings for Counts, so that a sketch is written once a batch. It is for one goroutine.
type Tally struct {
	// Wanted picks the sightings to keep. Nil keeps all.
	Wanted func(segmenter.Seen) bool

	// One list, dealt out when it is flushed: with one for each segment, every append would miss the cache.
	seen   []sighted
	newest schemas.Revision
	oldest int64 // of the new facts; zero with none
}

type sighted struct {
	user uint64
	segmenter.Seen
}

// Add takes in a fold's sightings.
func (t *Tally) Add(user string, result *segmenter.Result) {
	if len(result.Seen) == 0 {
		return
	}
	if len(result.Seen) > cap(t.seen)-len(t.seen) { // append would grow by a quarter, and copy five times as much
		t.seen = slices.Grow(t.seen, max(len(t.seen), len(result.Seen)))
	}
	hash := schemas.UserHash(user)
	for _, seen := range result.Seen {
		if t.Wanted == nil || t.Wanted(seen) {
			t.seen, t.newest = append(t.seen, sighted{hash, seen}), max(t.newest, seen.Revision)
		}
	}
}

// absorb moves another tally's content to this one.
func (t *Tally) absorb(other *Tally) {
	if other.oldest != 0 {
		t.noteOldest(other.oldest)
	}
	t.seen, other.seen, other.oldest = append(t.seen, other.seen...), other.seen[:0], 0
}

// Full reports whether the tally should be flushed before it grows further.
// With many segments it holds more, or each flush would write every sketch for a few users.
func (t *Tally) Full() bool { return len(t.seen) > max(1<<20, min(512*int(t.newest), 3<<20)) }

// sketches yields the users of each revision and day, in that order, which spares a store the sorting.
func (t *Tally) sketches(yield func(segmenter.Seen, []uint64) bool) {
	if len(t.seen) == 0 {
		return
	}
	least, most := t.seen[0].Seen, t.seen[0].Seen
	for _, s := range t.seen {
		least.Revision, least.Day = min(least.Revision, s.Revision), min(least.Day, s.Day)
		most.Revision, most.Day = max(most.Revision, s.Revision), max(most.Day, s.Day)
	}
	days := int(most.Day-least.Day) + 1
	piles := (int(most.Revision-least.Revision) + 1) * days
	if piles > 8*len(t.seen) {
		t.sortedSketches(yield)
		return
	}
	pileOf := func(s sighted) int { return int(s.Revision-least.Revision)*days + int(s.Day-least.Day) }
	ends, users := make([]int32, piles+1), make([]uint64, len(t.seen))
	for _, s := range t.seen {
		ends[pileOf(s)+1]++
	}
	for pile := range piles {
		ends[pile+1] += ends[pile]
	}
	for _, s := range t.seen {
		end := &ends[pileOf(s)]
		users[*end], *end = s.user, *end+1
	}
	for pile, start := 0, int32(0); pile < piles; pile, start = pile+1, ends[pile] {
		sketch := segmenter.Seen{Revision: least.Revision + schemas.Revision(pile/days), Day: least.Day + schemas.Day(pile%days)}
		if ends[pile] > start && !yield(sketch, users[start:ends[pile]]) {
			return
		}
	}
}

// sortedSketches is sketches for sightings that are few, or far apart.
func (t *Tally) sortedSketches(yield func(segmenter.Seen, []uint64) bool) {
	slices.SortFunc(t.seen, func(a, b sighted) int { return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Day, b.Day)) })
	users, start := make([]uint64, len(t.seen)), 0
	for i, s := range t.seen {
		if users[i] = s.user; i+1 < len(t.seen) && t.seen[i+1].Seen == s.Seen {
			continue
		}
		if !yield(s.Seen, users[start:i+1]) {
			return
		}
		start = i + 1
	}
}

func (t *Tally) noteOldest(time int64) {
	if t.oldest == 0 || time < t.oldest {
		t.oldest = time
	}
}

// Flush writes a tally to Counts, and empties it.
func (w *Writer) Flush(ctx context.Context, t *Tally) error {
	snapshot, now := w.Catalog.Cached(), w.Catalog.Now()
	var sightings []storage.Sighting
	for seen, users := range t.sketches {
		lastNeeded := int64(seen.Day+2)*schemas.DayMillis + snapshot.Settings.Retention
		sightings = append(sightings, storage.Sighting{Sketch: snapshot.Sketch(seen.Revision, seen.Day), Users: users, TTL: snapshot.TTL(lastNeeded, now)})
	}
	if len(sightings) > 0 {
		if err := w.Stores.Counts.Add(ctx, sightings); err != nil {
			return fmt.Errorf("writing counts: %w", err)
		}
	}
	oldest := t.oldest
	if t.seen, t.oldest = t.seen[:0], 0; oldest == 0 || snapshot.Day(oldest) >= snapshot.Day(now) {
		return nil
	}
	return catalog.Update(ctx, w.Stores.Catalog, ChangedKey, func(changed *Changed) bool {
		earlier := snapshot.Day(oldest) < changed.SinceOr(snapshot.Day(now))
		changed.Since = snapshot.Day(oldest)
		return earlier
	})
}

// ChangedKey holds a Changed in the catalog.
const ChangedKey = "changed"

// Changed marks the first past day that has got a new fact. A late fact can change
// what the user was a member of at every later one, so the nightly job rebuilds the sketches from there.
// That job clears the mark before it scans.
type Changed struct {
	Since schemas.Day `json:"since,omitzero"`
}

// SinceOr returns the day, or another if there is no mark.
func (c Changed) SinceOr(otherwise schemas.Day) schemas.Day {
	if c.Since == 0 {
		return otherwise
	}
	return c.Since
}
