package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"shoal/schemas"
	"shoal/storage"
)

// Counts implements storage.Counts. Users are added to a sketch by Pebble's merge, so adding reads nothing.
type Counts struct{ *database }

// OpenCounts opens or makes the store.
func OpenCounts(opts Options) (*Counts, error) {
	d, err := open(opts, "counts", func(o *pebble.Options) {
		o.MemTableSize, o.L0CompactionThreshold = 2<<20, 32 // it is written far more than it is read
		o.Levels[0].BlockSize = 16 << 10
		o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
		o.Merger = &pebble.Merger{Name: "shoal.sketch", Merge: func(_, value []byte) (pebble.ValueMerger, error) {
			s := &sketch{}
			return s, s.MergeNewer(value)
		}}
	})
	if err != nil {
		return nil, err
	}
	return &Counts{d}, nil
}

func dayKey(kind byte, name string, day schemas.Day) []byte {
	return binary.BigEndian.AppendUint32(schemas.AppendText(append(make([]byte, 0, len(name)+6), kind), name), uint32(day))
}

func sketchKey(s storage.Sketch) []byte { return dayKey('s', s.Series, s.Day) }

// Add implements storage.Counts.
func (c *Counts) Add(ctx context.Context, sightings []storage.Sighting) error {
	pairs := make([]pair, len(sightings))
	var copies schemas.Arena
	var value []byte
	for i, s := range sightings {
		value = append(value[:0], listedUsers)
		for _, hash := range s.Users {
			value = binary.LittleEndian.AppendUint32(value, uint32(hash))
		}
		pairs[i] = pair{key: sketchKey(s.Sketch), value: copies.Copy(value), merge: true}
	}
	// A table can hold a key only once, so a sketch that is named twice gets both lists in one.
	slices.SortFunc(pairs, comparePairs)
	distinct := pairs[:0]
	for _, p := range pairs {
		if last := len(distinct) - 1; last >= 0 && bytes.Equal(distinct[last].key, p.key) {
			distinct[last].value = append(distinct[last].value, p.value[1:]...)
		} else {
			distinct = append(distinct, p)
		}
	}
	return c.write(ctx, distinct, 1, storage.SyncsOf(ctx))
}

// Estimate implements storage.Counts.
func (c *Counts) Estimate(_ context.Context, sketches []storage.Sketch) (uint64, error) {
	var union sketch
	for _, s := range sketches {
		value, err := c.get(sketchKey(s))
		if value != nil && err == nil {
			err = union.MergeNewer(value)
		}
		if err != nil {
			return 0, err
		}
	}
	return union.estimate(), nil
}

// Drop implements storage.Counts.
func (c *Counts) Drop(ctx context.Context, sketches []storage.Sketch) error {
	pairs := make([]pair, len(sketches))
	for i, s := range sketches {
		pairs[i].key = sketchKey(s)
	}
	return c.write(ctx, pairs, 1, nil)
}

// SetTotals implements storage.Counts.
func (c *Counts) SetTotals(_ context.Context, table string, day schemas.Day, totals map[string]int64) error {
	prefix, batch := dayKey('t', table, day), c.db.NewBatch()
	err := batch.DeleteRange(prefix, after(prefix), nil)
	for name, total := range totals {
		err = cmp.Or(err, batch.Set(append(prefix, name...), binary.AppendVarint(nil, total), nil))
	}
	return commit(batch, pebble.Sync, err)
}

// Totals implements storage.Counts.
func (c *Counts) Totals(ctx context.Context, table string, day schemas.Day, names []string) (map[string]int64, error) {
	prefix, totals := dayKey('t', table, day), map[string]int64{}
	note := func(key, value []byte) error {
		cursor := schemas.NewCursor(value)
		totals[string(key[len(prefix):])] = cursor.Int()
		return cursor.Err()
	}
	if names == nil {
		return totals, c.each(ctx, prefix, after(prefix), note)
	}
	for _, name := range names {
		key := append(prefix[:len(prefix):len(prefix)], name...)
		value, err := c.get(key)
		if value != nil && err == nil {
			err = note(key, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return totals, nil
}
