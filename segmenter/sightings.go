package segmenter

import (
	"math"
	"slices"

	"shoal/schemas"
)

// Seen says that a user had an event on a day while in a segment.
type Seen struct {
	Revision schemas.Revision
	Day      schemas.Day
}

// factsDay is a fact's day, and the index of the first fact of the next. It is worked out when it is needed.
type factsDay struct {
	day schemas.Day
	end int32
}

// noteSightings finds the segments that the user was in at each new fact.
// Unless the facts are whole, the evidence cannot tell that for one before its horizon.
func (f *Folder) noteSightings(whole bool) {
	if !whole {
		late, _ := slices.BinarySearch(f.times, f.evidence.horizon)
		f.times = slices.Delete(f.times, 0, late)
	}
	if len(f.times) == 0 {
		return
	}
	f.days = append(f.days[:0], make([]factsDay, len(f.times))...)
	for _, term := range f.evaluator.stirred {
		if t := &f.program.terms[term]; !t.idle {
			for flips := f.evaluator.flips(term); len(flips) > 0; flips = flips[2:] {
				f.noteBetween(t.revision, flips[0], flips[1])
			}
		}
	}
	for _, term := range f.program.defaults {
		revision, from := f.program.terms[term].revision, int64(math.MinInt64)
		for flips := f.evaluator.flips(term); len(flips) > 0; from, flips = flips[1], flips[2:] {
			f.noteBetween(revision, from, flips[0])
		}
		f.noteBetween(revision, from, schemas.Never)
	}
}

// noteBetween notes each day that has a fact from one instant up to another.
func (f *Folder) noteBetween(revision schemas.Revision, from, to int64) {
	r := &f.result
	for i, _ := slices.BinarySearch(f.times, from); i < len(f.times) && f.times[i] < to; i = int(f.days[i].end) {
		if f.days[i].end == 0 {
			f.findDay(i)
		}
		if seen := (Seen{revision, f.days[i].day}); len(r.Seen) == 0 || r.Seen[len(r.Seen)-1] != seen {
			r.Seen = append(r.Seen, seen)
		}
	}
}

// findDay fills in days from a fact to the last of its day.
func (f *Folder) findDay(first int) {
	zone, last := f.program.settings.Zone, first
	found := factsDay{day: schemas.DayOf(f.times[first], zone)}
	for last+1 < len(f.times) && f.days[last+1].end == 0 && schemas.DayOf(f.times[last+1], zone) == found.day {
		last++
	}
	found.end = int32(last + 1)
	for i := first; i <= last; i++ {
		f.days[i] = found
	}
}
