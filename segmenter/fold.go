package segmenter

import (
	"cmp"
	"iter"
	"slices"

	"shoal/schemas"
)

// clockSkew is how far a reader's clock, or an event's, may be behind a worker's with no loss.
const clockSkew = 5 * 60 * 1000

// maxFlips bounds a timeline, so that it fits a record.
const maxFlips = 1 << 16

// Folder takes users through a program, one at a time. It is for one goroutine.
// What it returns is valid until its next call, and while the bytes it was given are.
type Folder struct {
	program   *Program
	reader    schemas.FactReader
	matcher   matcher
	evidence  evidence
	evaluator evaluator
	times     []int64 // of the facts being folded
	days      []factsDay
	result    Result
	clipped   schemas.Flips
	audit     auditSpace
}

// Result is a user's state after a fold.
type Result struct {
	// Timeline has no strands if the user is no longer known. Its Catalog and Sequence are the caller's to set.
	Timeline schemas.Timeline
	Evidence []byte
	// Expires is when the user's last fact passes the retention.
	Expires int64
	// GoodUntil is Never, unless the timeline was too long to keep whole. Then the user must be folded again by this instant.
	GoodUntil int64
	// Oldest is the time of the oldest fact folded, or Never.
	Oldest int64
	// Seen lists the days on which one of the folded facts found the user in a segment.
	Seen []Seen
}

// Folder returns a folder for the program. Release it after use, as making one takes time.
func (p *Program) Folder() *Folder {
	select {
	case f := <-p.folders:
		return f
	default:
	}
	f := &Folder{program: p, matcher: newMatcher(p), evidence: evidence{entries: make([][]entry, len(p.tracks))}}
	f.evaluator = evaluator{program: p, evidence: &f.evidence, states: make([]termState, len(p.terms))}
	return f
}

// Release gives the folder back to its program.
func (f *Folder) Release() {
	select {
	case f.program.folders <- f:
	default:
	}
}

// Fold adds facts to a user's stored evidence, which may be empty but not Outgrown.
// whole says that the facts are all that the user has.
func (f *Folder) Fold(history schemas.History, stored []byte, whole bool, now int64) (*Result, error) {
	if err := f.evaluate(history, stored); err != nil {
		return nil, err
	}
	r, known := &f.result, f.evidence.entries[knownTrack]
	r.Seen, r.Oldest = r.Seen[:0], schemas.Never
	if slices.Sort(f.times); len(f.times) > 0 {
		r.Oldest = f.times[0]
	}
	if len(known) > 0 {
		f.noteSightings(whole)
		// The horizon follows the user's own events, so that old logs read in order give a true history.
		newest := known[len(known)-1].time
		f.evidence.horizon = max(f.evidence.horizon, min(now, newest)-clockSkew)
		r.Expires = newest + f.program.settings.Retention
	}
	f.drawTimeline(max(f.evidence.horizon, now-clockSkew))
	f.evidence.prune(f.program)
	r.Evidence = f.evidence.encode(r.Evidence, f.program)
	return r, nil
}

// evaluate leaves the evaluator holding the flips that the facts and evidence give.
func (f *Folder) evaluate(history schemas.History, stored []byte) error {
	e, p := &f.evidence, f.program
	e.reset()
	if err := e.decode(stored, p); err != nil {
		return err
	}
	f.times = f.times[:0]
	f.matcher.startUser()
	for f.reader.Reset(history); f.reader.Next(); {
		f.times = append(f.times, f.reader.Fact.Time)
		for _, filter := range f.matcher.match(&f.reader.Fact) {
			for _, track := range p.filters[filter].tracks {
				e.set(track, f.matcher.appendEntries(e.entries[track], &p.tracks[track]))
			}
		}
	}
	e.settle(p)
	f.evaluator.run()
	return f.reader.Err()
}

// Evaluate takes all of a user's facts for Flipped alone, and reports whether the user is known at an instant.
func (f *Folder) Evaluate(history schemas.History, now int64) (known bool, err error) {
	if err = f.evaluate(history, nil); err == nil {
		known, _ = f.evaluator.flips(knownTerm).At(now)
	}
	return known, err
}

// Flipped yields the revisions that are not at their defaults at an instant, for the user last evaluated.
func (f *Folder) Flipped(now int64) iter.Seq[schemas.Revision] {
	return func(yield func(schemas.Revision) bool) {
		for _, term := range f.evaluator.stirred {
			if flipped, _ := f.evaluator.flips(term).At(now); flipped && !yield(f.program.terms[term].revision) {
				return
			}
		}
	}
}

// Matches reports whether any of the facts is evidence for some segment. It stops at the first that is.
func (f *Folder) Matches(history schemas.History) (bool, error) {
	p := f.program
	f.matcher.startUser()
	for f.reader.Reset(history); f.reader.Next(); {
		for _, filter := range f.matcher.match(&f.reader.Fact) {
			// Every fact feeds the known track; that counts only if a sequence shares it.
			if tracks := p.filters[filter].tracks; tracks[len(tracks)-1] != knownTrack || p.tracks[knownTrack].keep > 1 {
				return true, nil
			}
		}
	}
	return false, f.reader.Err()
}

// drawTimeline keeps the flips from an instant on.
func (f *Folder) drawTimeline(from int64) {
	r, stirred := &f.result, f.evaluator.stirred
	r.Timeline.From, r.Timeline.Strands, r.GoodUntil = from, r.Timeline.Strands[:0], schemas.Never
	f.clipped = f.clipped[:0]
	longest := max(fewestFlipsKept, maxFlips/(len(stirred)+1)&^1)
	draw := func(term int32) {
		flips := f.evaluator.flips(term)
		if len(flips) == 0 || flips[len(flips)-1] <= from {
			return
		}
		passed, _ := slices.BinarySearch(flips, from+1)
		if flips = flips[passed&^1:]; len(flips) > longest {
			flips = flips[:longest]
			r.GoodUntil = min(r.GoodUntil, flips[longest-1])
		}
		first := len(f.clipped)
		f.clipped = append(f.clipped, flips...)
		f.clipped[first] = max(flips[0], from)
		r.Timeline.Strands = append(r.Timeline.Strands, schemas.Strand{Revision: f.program.terms[term].revision, Flips: f.clipped[first:]})
	}
	if draw(knownTerm); len(r.Timeline.Strands) == 0 {
		return
	}
	for _, term := range stirred {
		draw(term)
	}
	slices.SortFunc(r.Timeline.Strands, func(a, b schemas.Strand) int { return cmp.Compare(a.Revision, b.Revision) })
}
