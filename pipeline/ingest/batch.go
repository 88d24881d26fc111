package ingest

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"shoal/schemas"
	"shoal/storage"
)

// A batch is cut into shards by the top bits of the user's hash as it fills,
// so that each can be sorted within a core's cache, and apart from the others.
const (
	shardBits = 8
	shards    = 1 << shardBits
)

// A shard is a list of blocks, which grow up to this size: growing one buffer would copy it again and again.
const largestBlock = 64 << 10

// leastWeight stands for what sorting a fact takes, so that a batch of tiny ones is bounded too.
const leastWeight = 96

// Batch is facts on their way to a store, encoded, in any order. One goroutine fills it.
type Batch struct {
	shards  [shards]shard
	size    int
	pack    schemas.Pack
	agents  agentTable
	sources sourceTallies
	records []storage.Record
	// published is when the facts being added entered the log, if they come from it.
	published int64
}

// shard holds entries: the user's hash, the agent's number, the user, and a pack of one fact.
type shard struct {
	last  []byte
	full  [][]byte
	spare [][]byte
	facts int
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch.
func NewBatch() *Batch { return batches.Get().(*Batch) }

// Add copies a fact into the batch.
func (b *Batch) Add(fact *schemas.Fact) { b.addWith(fact, 0) }

// addWith is Add, given the agent's number if it is known to have one.
func (b *Batch) addWith(fact *schemas.Fact, agent uint64) {
	ua := fact.UA
	if agent == 0 && b.size >= numberAgentsFrom {
		agent = b.agents.number(ua)
	}
	if agent != 0 {
		fact.UA = ""
	}
	b.pack, fact.UA = b.pack[:0].Append(fact, nil), ua
	b.add(fact, agent, b.pack)
}

// add takes a fact that is packed already, but for its agent if that has a number.
func (b *Batch) add(fact *schemas.Fact, agent uint64, pack schemas.Pack) {
	b.sources.note(fact.Source, b.published)
	user := fact.User
	hash := schemas.UserHash(user)
	s, size := &b.shards[hash>>(64-shardBits)], 8+len(user)+len(pack)+3*binary.MaxVarintLen16
	if cap(s.last)-len(s.last) < size {
		s.turn(size)
	}
	start := len(s.last)
	s.last = schemas.AppendText(schemas.AppendText(binary.AppendUvarint(binary.LittleEndian.AppendUint64(s.last, hash), agent), user), pack)
	b.size, s.facts = b.size+max(len(s.last)-start, leastWeight), s.facts+1
}

// readEntry returns an entry's hash and fact, with the agent if the fact lacks that.
func (b *Batch) readEntry(c *schemas.Cursor) (hash uint64, agent string, fact schemas.History) {
	return c.Fixed(), b.agents.agent(c.Uint()), schemas.History{User: c.Text(), Facts: c.Bytes()}
}

// restoreFact leaves an entry's fact in a reader.
func restoreFact(reader *schemas.FactReader, fact schemas.History, agent string) error {
	if reader.Reset(fact); reader.Next() && agent != "" {
		reader.Fact.UA = agent
	}
	return reader.Err()
}

func (s *shard) blocks(yield func([]byte) bool) {
	for _, block := range s.full {
		if !yield(block) {
			return
		}
	}
	yield(s.last)
}

// turn starts another block.
func (s *shard) turn(size int) {
	size = max(size, min(4*max(cap(s.last), size), largestBlock))
	if len(s.last) > 0 {
		s.full = append(s.full, s.last)
	}
	if n := len(s.spare); n > 0 && cap(s.spare[n-1]) >= size {
		s.last, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		s.last = make([]byte, 0, size)
	}
}

// Size returns about how many bytes the batch takes.
func (b *Batch) Size() int { return b.size }

// Reset empties the batch, and keeps its large blocks.
func (b *Batch) Reset() {
	for i := range b.shards {
		s := &b.shards[i]
		for _, block := range s.full {
			if cap(block) == largestBlock {
				s.spare = append(s.spare, block[:0])
			}
		}
		clear(s.full)
		s.last, s.full, s.facts = s.last[:0], s.full[:0], 0
	}
	clear(b.records)
	b.records = b.records[:0]
	b.size, b.published, b.agents, b.sources = 0, 0, agentTable{}, sourceTallies{}
}

// Batches is one batch, filled by several goroutines.
type Batches []*Batch

// Size returns the bytes in all.
func (bs Batches) Size() (size int) {
	for _, b := range bs {
		size += b.size
	}
	return size
}

// Release frees the batches for other use. What was read from them is no longer valid.
func (bs Batches) Release() {
	for _, b := range bs {
		b.Reset()
		batches.Put(b)
	}
}

// All yields each fact, as a history of its own.
func (bs Batches) All() iter.Seq[schemas.History] {
	return func(yield func(schemas.History) bool) {
		var reader schemas.FactReader
		var whole schemas.Pack
		var copies schemas.Arena
		for shard := range shards {
			for _, b := range bs {
				for block := range b.shards[shard].blocks {
					for c := schemas.NewCursor(block); c.More(); {
						_, agent, fact := b.readEntry(&c)
						if agent != "" && restoreFact(&reader, fact, agent) == nil { // Add has just packed it
							whole = whole[:0].Append(&reader.Fact, nil)
							fact.Facts = copies.Copy(whole)
						}
						if !yield(fact) {
							return
						}
					}
				}
			}
		}
	}
}

// Records returns the facts as records of the live and bulk streams: the user, and a pack of one fact.
// They are valid until the next call.
func (bs Batches) Records() []storage.Record {
	if len(bs) == 0 {
		return nil
	}
	records := slices.Grow(bs[0].records[:0], bs.facts())
	var keys schemas.Arena
	for history := range bs.All() {
		records = append(records, storage.Record{Key: keys.Copy([]byte(history.User)), Value: history.Facts})
	}
	bs[0].records = records
	return records
}

// Slice is the facts of one range of users. Slices can be written at the same time.
type Slice struct {
	batches  Batches
	from, to int // shards
	size     int
}

// Slices cuts the batches into slices of about a size.
func (bs Batches) Slices(bytes int) (cut []Slice) {
	from, size := 0, 0
	for shard := range shards {
		for _, b := range bs {
			for block := range b.shards[shard].blocks {
				size += len(block)
			}
		}
		if size >= bytes || shard == shards-1 && size > 0 {
			cut, from, size = append(cut, Slice{bs, from, shard + 1, size}), shard+1, 0
		}
	}
	return cut
}
