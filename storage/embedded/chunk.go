package embedded

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"shoal/schemas"
)

// A chunk is users, each with a pack of facts, compressed together.
const (
	smallChunkBytes = 2 << 10 // left for Pebble to compress together with its neighbours
	fullChunkBytes  = 128 << 10
)

// chunkWriter encodes histories as chunks.
type chunkWriter struct {
	chunks []pair

	bucket int
	plain  []byte
	time   int64 // of the first fact in plain
	order  schemas.UserOrder
	data   []byte // backs the chunks
}

var chunkWriters = sync.Pool{New: func() any { return new(chunkWriter) }}

// reset forgets the chunks, and takes their memory back.
func (w *chunkWriter) reset() { w.chunks, w.data = w.chunks[:0], w.data[:0] }

// encode returns the chunks of the histories in the order, which have about a size.
func (w *chunkWriter) encode(size int) []pair {
	w.reset()
	w.data = slices.Grow(w.data, size)
	for hash, group := range w.order.Drain() {
		for _, history := range group {
			w.add(bucketOf(hash), history)
		}
	}
	w.flush()
	return w.chunks
}

func appendHistory(plain []byte, history schemas.History) []byte {
	return schemas.AppendText(schemas.AppendText(plain, history.User), history.Facts)
}

// addHistories reads what appendHistory wrote.
func addHistories(order *schemas.UserOrder, plain []byte) error {
	c := schemas.NewCursor(plain)
	for c.More() {
		history := schemas.History{User: c.Text(), Facts: c.Bytes()}
		order.Add(schemas.UserHash(history.User), history)
	}
	return c.Err()
}

// add takes histories by rising bucket.
func (w *chunkWriter) add(bucket int, history schemas.History) {
	if bucket != w.bucket || len(w.plain) >= fullChunkBytes {
		w.flush()
	}
	if len(history.Facts) == 0 {
		return
	}
	if w.bucket = bucket; len(w.plain) == 0 {
		var reader schemas.FactReader
		reader.Reset(history)
		reader.Next()
		w.time = reader.Fact.Time
	}
	w.plain = appendHistory(w.plain, history)
}

// flush ends the chunk at hand.
func (w *chunkWriter) flush() {
	if len(w.plain) == 0 {
		return
	}
	// The time keeps a user's facts nearly in order, which spares the fold a sort.
	// The digest lets a batch that is replayed overwrite itself.
	digest := xxh3.Hash128(w.plain).Bytes()
	key := append(binary.BigEndian.AppendUint64(bucketKey(w.bucket), uint64(w.time)), digest[:]...)
	start := len(w.data)
	if len(w.plain) < smallChunkBytes {
		w.data = appendUncompressed(w.data, w.plain)
	} else {
		w.data = appendCompressed(w.data, w.plain)
	}
	w.chunks, w.plain = append(w.chunks, pair{key: key, value: w.data[start:]}), w.plain[:0]
}

// chunkReader decodes the chunks of one bucket at a time.
type chunkReader struct {
	order schemas.UserOrder
	plain rooms
}

// read adds a chunk's histories to the order. They are valid until that is drained.
func (r *chunkReader) read(chunk []byte) error {
	plain, err := decompress(chunk, &r.plain)
	if err != nil {
		return err
	}
	return addHistories(&r.order, plain)
}

// drain calls visit with each user's hash and histories, by rising hash.
func (r *chunkReader) drain(visit func(hash uint64, histories []schemas.History) error) error {
	for hash, histories := range r.order.Drain() {
		if err := visit(hash, histories); err != nil {
			return err
		}
	}
	r.plain = r.plain[:0]
	return nil
}
