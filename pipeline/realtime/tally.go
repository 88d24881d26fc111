package realtime

import (
	"context"
	"fmt"
	"iter"
	"maps"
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

	// A list for each sketch would be thirty times as many, and each append a miss of the cache.
	lists  map[schemas.Revision]*[]sighted
	size   int
	oldest int64 // of the new facts; zero with none
}

type sighted struct {
	user uint64
	day  schemas.Day
}

// Add takes in a fold's sightings.
func (t *Tally) Add(user string, result *segmenter.Result) {
	if len(result.Seen) == 0 {
		return
	}
	if t.lists == nil {
		t.lists = map[schemas.Revision]*[]sighted{}
	}
	hash, revision := schemas.UserHash(user), schemas.Known
	var list *[]sighted
	for _, seen := range result.Seen {
		if t.Wanted != nil && !t.Wanted(seen) {
			continue
		}
		if seen.Revision != revision {
			if revision, list = seen.Revision, t.lists[seen.Revision]; list == nil {
				list = new([]sighted)
				t.lists[revision] = list
			}
		}
		*list, t.size = append(*list, sighted{hash, seen.Day}), t.size+1
	}
}

// absorb moves another tally's content to this one.
func (t *Tally) absorb(other *Tally) {
	if t.lists == nil {
		t.lists, other.lists = other.lists, nil
	}
	for revision, more := range other.lists {
		if list := t.lists[revision]; list != nil {
			*more = append(*list, *more...)
		}
		t.lists[revision] = more
	}
	if other.oldest != 0 {
		t.noteOldest(other.oldest)
	}
	t.size, *other = t.size+other.size, Tally{}
}

// Full reports whether the tally should be flushed before it grows further.
// With many segments it holds more, or each flush would write every sketch for a few users.
func (t *Tally) Full() bool { return t.size > max(1<<20, min(512*len(t.lists), 4<<20)) }

// byDay yields the users of each day in a list.
func byDay(list []sighted) iter.Seq2[schemas.Day, []uint64] {
	return func(yield func(schemas.Day, []uint64) bool) {
		first, last := list[0].day, list[0].day
		for _, s := range list {
			first, last = min(first, s.day), max(last, s.day)
		}
		sizes, days, space := make([]int, last-first+1), make([][]uint64, last-first+1), make([]uint64, len(list))
		for _, s := range list {
			sizes[s.day-first]++
		}
		for i, size := range sizes {
			days[i], space = space[:0:size], space[size:]
		}
		for _, s := range list {
			days[s.day-first] = append(days[s.day-first], s.user)
		}
		for i, users := range days {
			if len(users) > 0 && !yield(first+schemas.Day(i), users) {
				return
			}
		}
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
	for _, revision := range slices.Sorted(maps.Keys(t.lists)) { // which spares a store the sorting
		list := t.lists[revision]
		if len(*list) == 0 {
			continue
		}
		for day, users := range byDay(*list) {
			lastNeeded := int64(day+2)*schemas.DayMillis + snapshot.Settings.Retention
			sightings = append(sightings, storage.Sighting{Sketch: snapshot.Sketch(revision, day), Users: users, TTL: snapshot.TTL(lastNeeded, now)})
		}
		*list = (*list)[:0]
	}
	if len(sightings) > 0 {
		if err := w.Stores.Counts.Add(ctx, sightings); err != nil {
			return fmt.Errorf("writing counts: %w", err)
		}
	}
	oldest := t.oldest
	if t.size, t.oldest = 0, 0; oldest == 0 || snapshot.Day(oldest) >= snapshot.Day(now) {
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
