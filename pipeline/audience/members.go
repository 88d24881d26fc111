package audience

import (
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"shoal/schemas"
)

const pageUsers = 1024

// members is the index itself. Its caller does the locking.
type members struct {
	now     int64  // the instant that the bitmaps show
	shift   int    // one user in 2^shift is kept
	catalog uint64 // the newest version of the rules that any timeline was made under

	numbers map[userKey]uint32
	pages   []*page
	// flipped has, for each revision, the users for whom it is not at its default.
	flipped map[schemas.Revision]*roaring.Bitmap
	soonest int64 // no bitmap changes by time before this
	bytes   int   // in the pages

	old, fresh schemas.Timeline
}

// userKey is 96 bits of a hash: among a billion users, the odds that two collide are under 1 in 10^11.
type userKey [3]uint32

func keyOf(user []byte) userKey {
	hash := xxh3.Hash128(user)
	return userKey{uint32(hash.Hi >> 32), uint32(hash.Hi), uint32(hash.Lo)}
}

// page holds the timelines of pageUsers users, to undo them when they change and to follow them as time passes.
type page struct {
	offsets [pageUsers]uint32 // in data; zero for a user with none yet
	data    []byte
	garbage int
	soonest int64
}

func (p *page) timeline(slot uint32) []byte {
	if p.offsets[slot] == 0 {
		return nil
	}
	c := schemas.NewCursor(p.data[p.offsets[slot]:])
	return c.Bytes()
}

func (p *page) store(slot uint32, timeline []byte) {
	old := len(p.timeline(slot))
	if p.garbage += old; 0 < len(timeline) && len(timeline) <= old {
		schemas.AppendText(p.data[:p.offsets[slot]], timeline) // in its place
		p.garbage -= len(timeline)
		return
	}
	p.offsets[slot] = 0
	if needed := len(timeline) + binary.MaxVarintLen32; cap(p.data)-len(p.data) < needed {
		// Growing is also the time to drop replaced timelines.
		live := len(p.data) - p.garbage + needed
		data := make([]byte, 1, live+live/8+256)
		for other := range uint32(pageUsers) {
			if kept := p.timeline(other); kept != nil {
				p.offsets[other], data = uint32(len(data)), schemas.AppendText(data, kept)
			}
		}
		p.data, p.garbage = data, 0
	}
	p.offsets[slot], p.data = uint32(len(p.data)), schemas.AppendText(p.data, timeline)
}

func newMembers(now int64, shift int) *members {
	return &members{now: now, shift: shift, numbers: map[userKey]uint32{}, flipped: map[schemas.Revision]*roaring.Bitmap{}, soonest: schemas.Never}
}

// size estimates the memory in use.
func (m *members) size() int {
	const perUser = 4 + 34 + 4 // an offset, a map's slot at its emptiest, and the bitmaps
	return m.bytes + perUser*len(m.numbers)
}

func (m *members) samples(key userKey) bool { return key[0] <= math.MaxUint32>>m.shift }

// apply takes in a user's timeline, unless it has a newer one.
func (m *members) apply(key userKey, timeline []byte) error {
	if !m.samples(key) {
		return nil
	}
	if err := m.fresh.Decode(timeline); err != nil {
		return err
	}
	number, seen := m.numbers[key]
	if !seen {
		number = uint32(len(m.numbers))
		if m.numbers[key] = number; number%pageUsers == 0 {
			m.pages = append(m.pages, &page{soonest: schemas.Never})
		}
	}
	p := m.pages[number/pageUsers]
	if err := m.old.Decode(p.timeline(number % pageUsers)); err != nil || seen && m.old.Sequence >= m.fresh.Sequence {
		return err
	}
	m.catalog = max(m.catalog, m.fresh.Catalog)
	m.redraw(p, number, &m.old, m.now)
	m.bytes -= cap(p.data)
	p.store(number%pageUsers, timeline)
	m.bytes += cap(p.data)
	return nil
}

// redraw changes a user's bits from what a timeline gave at an earlier instant to what the fresh one gives now.
func (m *members) redraw(p *page, number uint32, previous *schemas.Timeline, then int64) {
	old, now := previous.Strands, m.fresh.Clamp(m.now)
	was := func(s schemas.Strand) bool {
		flipped, _ := s.Flips.At(previous.Clamp(then))
		return flipped
	}
	for _, strand := range m.fresh.Strands {
		for ; len(old) > 0 && old[0].Revision < strand.Revision; old = old[1:] {
			m.flip(old[0].Revision, number, was(old[0]), false)
		}
		before := false
		if len(old) > 0 && old[0].Revision == strand.Revision {
			before, old = was(old[0]), old[1:]
		}
		flipped, next := strand.Flips.At(now)
		m.flip(strand.Revision, number, before, flipped)
		p.soonest = min(p.soonest, next)
	}
	for _, strand := range old {
		m.flip(strand.Revision, number, was(strand), false)
	}
	m.soonest = min(m.soonest, p.soonest)
}

func (m *members) flip(revision schemas.Revision, number uint32, before, after bool) {
	if before == after {
		return
	}
	bitmap := m.flipped[revision]
	if bitmap == nil {
		bitmap = roaring.New()
		m.flipped[revision] = bitmap
	}
	if after {
		bitmap.Add(number)
	} else {
		bitmap.Remove(number)
	}
}

// advance moves the bitmaps on to an instant. Only the pages in which something flips are read.
func (m *members) advance(now int64) error {
	then := m.now
	if m.now = max(then, now); m.soonest > m.now {
		return nil
	}
	m.soonest = schemas.Never
	for i, p := range m.pages {
		if p.soonest <= m.now {
			p.soonest = schemas.Never
			for slot := range uint32(pageUsers) {
				if err := m.fresh.Decode(p.timeline(slot)); err != nil {
					return err
				}
				m.redraw(p, uint32(i*pageUsers)+slot, &m.fresh, then)
			}
		}
		m.soonest = min(m.soonest, p.soonest)
	}
	return nil
}

// thinned returns the index without the users who are no longer known, and with half the sample if asked.
func (m *members) thinned(halve bool) (*members, error) {
	kept := newMembers(m.now, m.shift)
	if kept.catalog = m.catalog; halve {
		kept.shift++
	}
	for key, number := range m.numbers {
		timeline := m.pages[number/pageUsers].timeline(number % pageUsers)
		if err := m.fresh.Decode(timeline); err != nil {
			return nil, err
		}
		if _, next := m.fresh.Of(schemas.Known).At(m.now); next != schemas.Never {
			if err := kept.apply(key, timeline); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}
