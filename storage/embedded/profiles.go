package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/coocood/freecache"

	"shoal/schemas"
	"shoal/storage"
)

// Profiles implements storage.Profiles. The key is the top of the user's hash and the user;
// the value is the timeline and the evidence.
//
// Only this process writes, so compare-and-set needs no second read. A generation is a tick of a
// clock in memory, and a write loses if its stripe of users has been written since that tick.
type Profiles struct {
	*database
	mu      sync.Mutex // for changing the next two
	tick    atomic.Uint64
	written []atomic.Uint64 // by stripe: the tick of its last write
	cache   *freecache.Cache

	warming     sync.WaitGroup
	stopWarming context.CancelFunc
}

const (
	beingWritten        = math.MaxUint64
	typicalProfileBytes = 200
	profileKeyAt        = 5 // where the user starts in a key
)

// OpenProfiles opens or makes the store.
func OpenProfiles(opts Options) (*Profiles, error) {
	d, err := open(opts, "profiles", func(o *pebble.Options) {
		// A command goes over the profiles once, in order. The cache is charged for the memtables.
		if o.MemTableSize, o.CacheSize = 8<<20, 32<<20; opts.Serving {
			o.MemTableSize, o.CacheSize = 24<<20, 128<<20
		}
		o.L0CompactionThreshold, o.LBaseMaxBytes = 8, 512<<20
		o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
		o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	})
	if err != nil {
		return nil, err
	}
	stripes := 1 << 14 // a command's writers each have a range of users
	if opts.Serving {
		stripes = 1 << 19
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Profiles{database: d, written: make([]atomic.Uint64, stripes), cache: newCache(opts.Serving), stopWarming: stop}
	if opts.Serving {
		p.warming.Go(func() { p.warm(ctx) })
	}
	return p, nil
}

func appendProfileKey(dst []byte, user string) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, 'p'), uint32(schemas.UserHash(user)>>32)), user...)
}

// stripe takes the top half of a user's hash.
func (p *Profiles) stripe(top uint32) *atomic.Uint64 {
	return &p.written[uint64(top)*uint64(len(p.written))>>32]
}

func (p *Profiles) stripeOf(user string) *atomic.Uint64 {
	return p.stripe(uint32(schemas.UserHash(user) >> 32))
}

func splitProfile(value []byte) (timeline, evidence []byte, err error) {
	c := schemas.NewCursor(value)
	timeline, evidence = c.Bytes(), c.Rest()
	return timeline, evidence, c.Err()
}

// fetch calls found with the record of each user that has one.
func (p *Profiles) fetch(users []string, found func(i int, record []byte)) (err error) {
	// Users far apart are best found through the tables' filters, and neighbours by an iterator.
	var iter *pebble.Iterator
	if p.isBulk(len(users)*typicalProfileBytes, shareOf(len(users), func(i int) string { return users[i] })) {
		if iter, err = p.db.NewIter(nil); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, iter.Close()) }()
	}
	var key, entry []byte
	for i := 0; i < len(users) && err == nil; i++ {
		if key = appendProfileKey(key[:0], users[i]); iter != nil {
			if iter.SeekGE(key) && bytes.Equal(iter.Key(), key) {
				found(i, iter.Value())
			}
			err = iter.Error()
		} else if entry = p.cached(entry, key); len(entry) > 0 && entry[0] == cachedRecord {
			found(i, entry[1:])
		} else {
			err = p.view(key, func(record []byte) { found(i, record) })
		}
	}
	return err
}

// Timelines implements storage.Profiles.
func (p *Profiles) Timelines(_ context.Context, users []string) (timelines [][]byte, err error) {
	timelines = make([][]byte, len(users))
	for i := 0; i < len(users) && err == nil; i++ {
		timelines[i], err = p.timeline(users[i])
	}
	return timelines, err
}

func (p *Profiles) timeline(user string) (timeline []byte, err error) {
	var space [64]byte
	key, tick := appendProfileKey(space[:0], user), p.tick.Load()
	if timeline, cached := p.cachedTimeline(key); cached {
		return timeline, nil
	}
	record, err := p.get(bytes.Clone(key)) // which would move space to the heap
	if len(record) > 0 && err == nil {
		timeline, _, err = splitProfile(record)
	}
	if err == nil {
		p.rememberRead(key, cachedTimeline, timeline, tick)
	}
	return timeline, err
}

// Read implements storage.Profiles.
func (p *Profiles) Read(_ context.Context, users []string) ([]storage.Profile, error) {
	tick := p.tick.Load()
	profiles := make([]storage.Profile, len(users))
	for i, user := range users {
		profiles[i] = storage.Profile{User: user, Generation: tick}
	}
	var copies schemas.Arena
	var damage error
	err := p.fetch(users, func(i int, record []byte) {
		if len(record) > 0 && damage == nil {
			profiles[i].Timeline, profiles[i].Evidence, damage = splitProfile(copies.Copy(record))
		}
	})
	return profiles, cmp.Or(err, damage)
}

// swapSpace is the working memory of Swap.
type swapSpace struct {
	pairs []pair
	data  []byte
}

var swapSpaces = sync.Pool{New: func() any { return new(swapSpace) }}

// encode returns each profile's key and record.
func (s *swapSpace) encode(profiles []*storage.Profile) []pair {
	size := 0
	for _, p := range profiles {
		size += profileKeyAt + len(p.User) + binary.MaxVarintLen32 + len(p.Timeline) + len(p.Evidence)
	}
	s.pairs, s.data = s.pairs[:0], slices.Grow(s.data[:0], size)
	for _, p := range profiles {
		written := pair{key: appendProfileKey(s.data[len(s.data):], p.User)}
		if s.data = s.data[:len(s.data)+len(written.key)]; len(p.Timeline) > 0 {
			written.value = append(schemas.AppendText(s.data[len(s.data):], p.Timeline), p.Evidence...)
			s.data = s.data[:len(s.data)+len(written.value)]
		}
		s.pairs = append(s.pairs, written)
	}
	return s.pairs
}

// Swap implements storage.Profiles.
func (p *Profiles) Swap(ctx context.Context, profiles []storage.Profile) (lost []int, err error) {
	space := swapSpaces.Get().(*swapSpace)
	defer swapSpaces.Put(space)
	won, lost := p.claim(profiles)
	defer p.release(won)
	pairs, share := space.encode(won), shareOf(len(won), func(i int) string { return won[i].User })
	bulk := p.isBulk(sizeOf(pairs), share)
	err = p.write(ctx, pairs, share, storage.SyncsOf(ctx))
	for _, written := range pairs {
		p.rememberWrite(written, bulk, err != nil)
	}
	return lost, err
}

// claim takes the stripes of the profiles that are current, so that the write needs no lock.
func (p *Profiles) claim(profiles []storage.Profile) (won []*storage.Profile, lost []int) {
	won = make([]*storage.Profile, 0, len(profiles))
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range profiles {
		if p.stripeOf(profiles[i].User).Load() <= profiles[i].Generation {
			won = append(won, &profiles[i])
		} else {
			lost = append(lost, i)
		}
	}
	for _, profile := range won {
		p.stripeOf(profile.User).Store(beingWritten)
	}
	return won, lost
}

func (p *Profiles) release(won []*storage.Profile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	tick := p.tick.Add(1)
	for _, profile := range won {
		p.stripeOf(profile.User).Store(tick)
	}
}

// Scan implements storage.Profiles.
func (p *Profiles) Scan(ctx context.Context, visit func([]storage.Profile) error) error {
	const pageSize = 4096
	var page []storage.Profile
	var copies schemas.Arena
	err := p.each(ctx, []byte{'p'}, []byte{'p' + 1}, func(key, value []byte) error {
		timeline, _, err := splitProfile(value)
		page = append(page, storage.Profile{User: string(key[profileKeyAt:]), Timeline: copies.Copy(timeline)})
		if err == nil && len(page) == pageSize {
			err, page = visit(page), page[:0]
		}
		return err
	})
	if err != nil || len(page) == 0 {
		return err
	}
	return visit(page)
}
