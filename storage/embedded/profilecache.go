package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/coocood/freecache"
)

// profileCacheBytes holds about three million timelines, or a million whole records. Memory is taken only as it fills.
const profileCacheBytes = 256 << 20

// An entry of the cache starts with one of these. It is true of the store, but for a write that has not returned.
const (
	cachedTimeline = iota // a bidder read it
	cachedRecord          // a live event wrote it: a user who is active now soon has another
)

// newCache returns one that overwrites in place, so that a few busy users do not flush out the rest.
func newCache(serving bool) *freecache.Cache {
	if !serving {
		return freecache.NewCacheCustomTimer(0, secondsSince(time.Now())) // its smallest
	}
	return freecache.NewCacheCustomTimer(profileCacheBytes, secondsSince(time.Now()))
}

// secondsSince dates the cache's entries by one clock, where time.Now would read two.
type secondsSince time.Time

func (start secondsSince) Now() uint32 { return uint32(time.Since(time.Time(start)) / time.Second) }

// cached returns a key's entry in dst's memory, or nothing.
func (p *Profiles) cached(dst, key []byte) []byte {
	if entry, err := p.cache.GetWithBuf(key, dst); err == nil {
		return entry
	}
	return dst[:0]
}

func (p *Profiles) cachedTimeline(key []byte) (timeline []byte, found bool) {
	err := p.cache.GetFn(key, func(entry []byte) (err error) {
		if timeline = entry[1:]; entry[0] == cachedRecord && len(timeline) > 0 {
			timeline, _, err = splitProfile(timeline)
		}
		timeline = bytes.Clone(timeline)
		return err
	})
	return timeline, err == nil
}

func (p *Profiles) remember(key []byte, kind byte, value []byte) {
	var entry [2048]byte
	if p.cache.Set(key, append(append(entry[:0], kind), value...), 0) != nil { // it is too large
		p.cache.Del(key)
	}
}

// rememberRead keeps what was read after a tick, unless a write may have overtaken it.
func (p *Profiles) rememberRead(key []byte, kind byte, value []byte, tick uint64) {
	if p.mu.TryLock() { // a bidder does not wait
		defer p.mu.Unlock()
		if p.stripe(binary.BigEndian.Uint32(key[1:])).Load() <= tick {
			p.remember(key, kind, value)
		}
	}
}

// rememberWrite follows a write of a user whose stripe is still claimed.
func (p *Profiles) rememberWrite(written pair, bulk, failed bool) {
	const largestCached = 32 << 10
	switch {
	case failed || len(written.value) > largestCached:
		p.cache.Del(written.key)
	case !bulk || p.cache.PeekFn(written.key, func([]byte) error { return nil }) == nil: // adding the rest would only flush the cache
		p.remember(written.key, cachedRecord, written.value)
	}
}

// warm fills half of the cache, so that a server's first lookups are as fast as its later ones.
// If the whole records fit, its first events are too.
func (p *Profiles) warm(ctx context.Context) {
	const entryOverhead = 24
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tick, room, kind := p.tick.Load(), profileCacheBytes/2, byte(cachedRecord)
	if size, err := p.db.EstimateDiskUsage([]byte{'p'}, []byte{'p' + 1}); err != nil || size > uint64(room) {
		kind = cachedTimeline
	}
	_ = p.each(ctx, []byte{'p'}, []byte{'p' + 1}, func(key, value []byte) (err error) { // a lookup will meet any damage itself
		if kind == cachedTimeline {
			value, _, err = splitProfile(value)
		}
		if err == nil {
			p.rememberRead(key, kind, value, tick)
		}
		if room -= len(key) + len(value) + entryOverhead; room < 0 {
			stop()
		}
		return err
	})
}

// Close implements storage.Store.
func (p *Profiles) Close() error {
	p.stopWarming()
	p.warming.Wait()
	return p.database.Close()
}
