package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"shoal/schemas"
	"shoal/storage"
)

// pair sets a key, or deletes it if the value is nil.
type pair struct {
	key, value []byte
	merge      bool // the value is merged into the key's
}

func comparePairs(a, b pair) int { return bytes.Compare(a.key, b.key) }

const smallestBulk = 128 << 10

// isBulk reports whether a write is best made as a table of its own, which spares the log, the memtable and
// a flush. share is the part of all keys that it spans: a table that is thinly spread only makes work for compactions.
func (d *database) isBulk(size int, share float64) bool {
	return size >= smallestBulk && float64(size) >= share*float64(d.options.MemTableSize)/4
}

// shareOf returns the part of all hashes that n users span, if they are in order.
func shareOf(n int, user func(i int) string) float64 {
	if n < 2 {
		return 1
	}
	return math.Ldexp(float64(schemas.UserHash(user(n-1))-schemas.UserHash(user(0))), -64)
}

func sizeOf(pairs []pair) (size int) {
	for _, p := range pairs {
		size += len(p.key) + len(p.value)
	}
	return size
}

// write applies pairs, atomically and durably, or leaves the sync for later if that is given. Pairs with equal keys must be equal.
func (d *database) write(ctx context.Context, pairs []pair, share float64, later *storage.Syncs) error {
	size := sizeOf(pairs)
	switch {
	case size == 0:
		return nil
	case size < smallestBulk:
		d.trickled.Store(time.Now().UnixMilli())
	case time.Since(time.UnixMilli(d.trickled.Load())) < time.Second/10:
		// A table among small writes would have them wait while their memtable and log are replaced.
		share = 1
	}
	if d.isBulk(size, share) {
		return d.ingest(ctx, pairs)
	}
	batch := d.db.NewBatchWithSize(size + 12*len(pairs) + 12)
	var err error
	for _, p := range pairs {
		switch {
		case p.value == nil:
			err = cmp.Or(err, batch.Delete(p.key, nil))
		case p.merge:
			err = cmp.Or(err, batch.Merge(p.key, p.value, nil))
		default:
			err = cmp.Or(err, batch.Set(p.key, p.value, nil))
		}
	}
	if later == nil {
		return commit(batch, pebble.Sync, err)
	}
	if err = commit(batch, pebble.NoSync, err); err == nil {
		number := d.unsynced.Add(1)
		later.Owe(func() error { return d.syncThrough(number) })
	}
	return err
}

// syncThrough makes one sync serve all the writes before it.
func (d *database) syncThrough(number int64) error {
	if d.synced.get() >= number {
		return nil
	}
	number = d.unsynced.Load()
	err := d.db.LogData(nil, pebble.Sync)
	if err == nil {
		d.synced.raise(number)
	}
	return err
}

// commit commits a batch unless filling it failed, and frees it.
func commit(batch *pebble.Batch, durability *pebble.WriteOptions, filling error) error {
	if filling == nil {
		filling = batch.Commit(durability)
	}
	return errors.Join(filling, batch.Close())
}

func (d *database) ingest(ctx context.Context, pairs []pair) error {
	slices.SortFunc(pairs, comparePairs)
	pairs = slices.CompactFunc(pairs, func(a, b pair) bool { return bytes.Equal(a.key, b.key) })
	fs := d.options.FS
	path := fs.PathJoin(d.staging, fmt.Sprint(d.staged.Add(1), ".sst"))
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file), d.options.MakeWriterOptions(0, d.db.TableFormat()))
	for i := 0; i < len(pairs) && err == nil; i++ {
		switch p := &pairs[i]; {
		case p.value == nil:
			err = table.Delete(p.key)
		case p.merge:
			err = table.Merge(p.key, p.value)
		default:
			err = table.Set(p.key, p.value)
		}
	}
	if err = cmp.Or(err, table.Close()); err == nil {
		err = d.db.Ingest(ctx, []string{path})
	}
	if err != nil {
		_ = fs.Remove(path) // or else at the next start
	}
	return err
}
