package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"shoal/schemas"
	"shoal/storage"
)

// memoryStreamBytes is how far a follower of a stream in memory may fall behind.
const memoryStreamBytes = 32 << 20

// mostInEntry bounds the records that a reader must take together.
const mostInEntry = 1 << 14

// stream holds an entry for each append, under the offset of its first record.
type stream struct {
	*database
	name   storage.Stream
	groups map[string]*group
	end    mark // after the last durable record

	trimming    sync.Mutex // guards first on disk, so that appends do not wait for a commit
	mu          sync.Mutex
	first, next int64            // the offsets of the oldest entry and the coming one
	memory      map[int64][]byte // the entries of a stream that has no groups
	memoryBytes int
}

type group struct {
	key       []byte
	committed mark
	turn      chan struct{}
}

func openStream(d *database, name storage.Stream, groups []string) (*stream, error) {
	s := &stream{database: d, name: name, groups: map[string]*group{}}
	if len(groups) == 0 {
		s.memory = map[int64][]byte{}
		return s, nil
	}
	var err error
	if s.first, err = s.loadOffset(s.key('f')); err != nil {
		return nil, err
	}
	if s.next, err = s.loadOffset(s.key('n')); err != nil {
		return nil, err
	}
	s.end.raise(s.next)
	for _, name := range groups {
		g := &group{key: append(s.key('g'), name...), turn: make(chan struct{}, 1)}
		committed, err := s.loadOffset(g.key)
		if err != nil {
			return nil, err
		}
		g.committed.raise(max(committed, s.first))
		s.groups[name] = g
	}
	return s, nil
}

func (s *stream) key(kind byte) []byte { return schemas.AppendText([]byte{kind}, s.name) }

func (s *stream) entryKey(offset int64) []byte {
	return binary.BigEndian.AppendUint64(s.key('r'), uint64(offset))
}

func (s *stream) loadOffset(key []byte) (int64, error) {
	value, err := s.get(key)
	if value == nil || err != nil {
		return 0, err
	}
	c := schemas.NewCursor(value)
	offset := c.Int()
	return offset, c.Err()
}

func setOffset(batch *pebble.Batch, key []byte, offset int64) error {
	return batch.Set(key, binary.AppendVarint(nil, offset), nil)
}

func (s *stream) group(name string) (*group, error) {
	if g := s.groups[name]; g != nil {
		return g, nil
	}
	return nil, fmt.Errorf("the log was not opened with %s as a reader of %s", name, s.name)
}

func (s *stream) append(records []storage.Record) (err error) {
	w, end := entryWriters.Get().(*entryWriter), int64(0)
	for piece := range slices.Chunk(records, mostInEntry) {
		if err == nil {
			end, err = s.put(w.encode(piece, time.Now().UnixMilli(), s.memory == nil), len(piece))
		}
	}
	if entryWriters.Put(w); err == nil && s.memory == nil {
		// Syncing outside the lock lets concurrent appends share one sync.
		err = s.db.LogData(nil, pebble.Sync)
	}
	if err == nil {
		s.end.raise(end)
	}
	return err
}

func (s *stream) put(entry []byte, records int) (end int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end = s.next + int64(records)
	if s.memory == nil {
		batch := s.db.NewBatchWithSize(len(entry) + 256)
		err = commit(batch, pebble.NoSync, cmp.Or(batch.Set(s.entryKey(s.next), entry, nil), setOffset(batch, s.key('n'), end)))
	} else {
		for s.memoryBytes > memoryStreamBytes {
			oldest := s.memory[s.first]
			delete(s.memory, s.first)
			s.first, s.memoryBytes = s.first+recordsIn(oldest), s.memoryBytes-len(oldest)
		}
		s.memory[s.next], s.memoryBytes = bytes.Clone(entry), s.memoryBytes+len(entry)
	}
	if err == nil {
		s.next = end
	}
	return end, err
}

// withEntry lends out the entry at an offset.
func (s *stream) withEntry(offset int64, use func(entry []byte) error) (err error) {
	err = storage.ErrTrimmed
	if s.memory == nil {
		failure := s.view(s.entryKey(offset), func(entry []byte) { err = use(entry) })
		return cmp.Or(failure, err)
	}
	s.mu.Lock()
	entry := s.memory[offset]
	s.mu.Unlock()
	if entry == nil {
		return err
	}
	return use(entry)
}

// commit moves a group on, and deletes what every group has passed.
// It needs no sync: if it is lost, the records are read again.
func (s *stream) commit(g *group, offset int64) error {
	s.trimming.Lock()
	defer s.trimming.Unlock()
	first := offset
	for _, other := range s.groups {
		if other != g {
			first = min(first, other.committed.get())
		}
	}
	batch := s.db.NewBatch()
	err := cmp.Or(setOffset(batch, g.key, offset), setOffset(batch, s.key('f'), first), s.trim(batch, first))
	if err := commit(batch, pebble.NoSync, err); err != nil {
		return err
	}
	s.first = first
	g.committed.raise(offset)
	return nil
}

// trim deletes the entries before an offset. Deleting a range reads nothing, but many of those would slow every read.
func (s *stream) trim(batch *pebble.Batch, first int64) error {
	const worthARange = 1 << 16 // records
	if first-s.first >= worthARange {
		return batch.DeleteRange(s.entryKey(s.first), s.entryKey(first), nil)
	}
	return s.each(context.Background(), s.entryKey(s.first), s.entryKey(first), func(key, entry []byte) error {
		return batch.DeleteSized(key, uint32(len(entry)), nil)
	})
}
