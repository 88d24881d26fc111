package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"shoal/schemas"
	"shoal/storage"
)

// Users fall into buckets by the top bits of their hash. More buckets would make reading
// one user faster, and a batch's chunks smaller and worse to compress.
const bucketBits = 10

const (
	scanPageBytes  = 8 << 20
	bucketKeyBytes = 3
)

// Facts implements storage.Facts. A key holds a chunk: what one batch brought to one bucket.
// So a million events take about a thousand keys, and reading a user means reading their bucket.
type Facts struct {
	*database
	recent   recent
	removing sync.Mutex // or one removal could restore what another took from the same bucket
}

// OpenFacts opens or makes the store.
func OpenFacts(opts Options) (*Facts, error) {
	d, err := open(opts, "facts", func(o *pebble.Options) {
		o.MemTableSize = 8 << 20
		// Chunks are never overwritten, so compacting gains little.
		o.L0CompactionThreshold, o.L0CompactionFileThreshold, o.LBaseMaxBytes = 64, 2000, 4<<30
		o.TargetFileSizes[0] = 16 << 20
		o.Levels[0].BlockSize = 16 << 10
		o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.MinLZCompression }
	})
	if err != nil {
		return nil, err
	}
	return &Facts{database: d}, nil
}

func bucketOf(hash uint64) int { return int(hash >> (64 - bucketBits)) }

func bucketKey(bucket int) []byte { return binary.BigEndian.AppendUint16([]byte{'f'}, uint16(bucket)) }

// Append implements storage.Facts.
func (f *Facts) Append(ctx context.Context, histories []schemas.History) error {
	size, share := 0, shareOf(len(histories), func(i int) string { return histories[i].User })
	for _, history := range histories {
		size += len(history.User) + len(history.Facts)
	}
	if later := storage.SyncsOf(ctx); later != nil && !f.isBulk(size, share) {
		later.Owe(f.syncRecent)
		if f.recent.add(histories) < mostRecent {
			return nil
		}
		return f.spill(ctx)
	}
	w := chunkWriters.Get().(*chunkWriter)
	defer chunkWriters.Put(w)
	for _, history := range histories {
		w.order.Add(schemas.UserHash(history.User), history)
	}
	return f.write(ctx, w.encode(size), share, nil)
}

// eachBucket reads the buckets from first to last, and calls visit for each user in them, by rising hash.
// done is called after each bucket, with its chunks' keys.
func (f *Facts) eachBucket(ctx context.Context, first, last int, visit func(uint64, []schemas.History) error, done func(keys [][]byte) error) error {
	if err := f.spill(ctx); err != nil {
		return err
	}
	var reader chunkReader
	var keys [][]byte
	finish := func() error {
		if err := reader.drain(visit); err != nil || len(keys) == 0 {
			return err
		}
		return done(keys)
	}
	err := f.each(ctx, bucketKey(first), bucketKey(last+1), func(key, chunk []byte) error {
		if len(keys) > 0 && !bytes.HasPrefix(key, keys[0][:bucketKeyBytes]) {
			if err := finish(); err != nil {
				return err
			}
			keys = keys[:0]
		}
		keys = append(keys, bytes.Clone(key))
		return reader.read(chunk)
	})
	if err != nil {
		return err
	}
	return finish()
}

func appendJoined(dst schemas.Pack, histories []schemas.History) schemas.Pack {
	for _, history := range histories {
		dst = append(dst, history.Facts...)
	}
	return dst
}

// Read implements storage.Facts.
func (f *Facts) Read(ctx context.Context, user string) (schemas.History, error) {
	history, bucket := schemas.History{User: user}, bucketOf(schemas.UserHash(user))
	err := f.eachBucket(ctx, bucket, bucket, func(_ uint64, group []schemas.History) error {
		if group[0].User == user {
			history.Facts = appendJoined(nil, group)
		}
		return nil
	}, func([][]byte) error { return nil })
	return history, err
}

// scanPage holds histories until they are visited.
type scanPage struct {
	histories []schemas.History
	data      []byte
}

var scanPages = sync.Pool{New: func() any { return &scanPage{data: make([]byte, 0, scanPageBytes+scanPageBytes/8)} }}

// Scan implements storage.Facts.
func (f *Facts) Scan(ctx context.Context, users storage.Range, visit func([]schemas.History) error) error {
	page := scanPages.Get().(*scanPage)
	page.histories, page.data = page.histories[:0], page.data[:0]
	// Pages start small, for callers that stop early.
	full := scanPageBytes / 8
	flush := func() (err error) {
		if len(page.histories) > 0 {
			err = visit(page.histories)
		}
		page.histories, page.data, full = page.histories[:0], page.data[:0], scanPageBytes
		return err
	}
	err := f.eachBucket(ctx, bucketOf(users.First), bucketOf(users.Last), func(hash uint64, group []schemas.History) error {
		if !users.Contains(hash) {
			return nil
		}
		start := len(page.data)
		page.data = appendJoined(schemas.AppendText(page.data, group[0].User), group)
		c := schemas.NewCursor(page.data[start:])
		if page.histories = append(page.histories, schemas.History{User: c.Text(), Facts: slices.Clip(c.Rest())}); len(page.data) < full {
			return nil
		}
		return flush()
	}, func([][]byte) error { return nil })
	if err == nil {
		err = flush()
	}
	if cap(page.data) <= 2*scanPageBytes {
		scanPages.Put(page)
	}
	return err
}

// Remove implements storage.Facts. It rewrites each bucket that it touches, which also joins its chunks.
func (f *Facts) Remove(ctx context.Context, histories []schemas.History) error {
	gone, touched, err := hashesOf(histories)
	if err != nil {
		return err
	}
	f.removing.Lock()
	defer f.removing.Unlock()
	var w chunkWriter
	var replaced []pair
	rewrite := func(hash uint64, group []schemas.History) (err error) {
		history := schemas.History{User: group[0].User, Facts: appendJoined(nil, group)}
		if hashes := gone[history.User]; hashes != nil {
			history, err = history.Select(func(fact *schemas.Fact) bool {
				hash := fact.Hash()
				keep := !hashes[hash]
				hashes[hash] = true // so that a repeat goes too
				return keep
			})
		}
		w.add(bucketOf(hash), history)
		return err
	}
	for i, bucket := range touched {
		first := len(w.chunks)
		err := f.eachBucket(ctx, bucket, bucket, rewrite, func(keys [][]byte) error {
			w.flush()
			for _, key := range keys {
				// A new chunk may equal an old one, and then has its key.
				if !slices.ContainsFunc(w.chunks[first:], func(chunk pair) bool { return bytes.Equal(chunk.key, key) }) {
					replaced = append(replaced, pair{key: key})
				}
			}
			return nil
		})
		if err == nil && (len(w.chunks) >= scanPageBytes/fullChunkBytes || i == len(touched)-1) {
			err = f.write(ctx, append(replaced, w.chunks...), 0, nil)
			replaced = nil
			w.reset()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hashesOf returns the hashes of each user's facts, and the users' buckets in order.
func hashesOf(histories []schemas.History) (hashes map[string]map[uint64]bool, touched []int, err error) {
	hashes = map[string]map[uint64]bool{}
	var reader schemas.FactReader
	for _, history := range histories {
		if hashes[history.User] == nil {
			hashes[history.User], touched = map[uint64]bool{}, append(touched, bucketOf(schemas.UserHash(history.User)))
		}
		for reader.Reset(history); reader.Next(); {
			hashes[history.User][reader.Fact.Hash()] = true
		}
		err = cmp.Or(err, reader.Err())
	}
	slices.Sort(touched)
	return hashes, slices.Compact(touched), err
}
