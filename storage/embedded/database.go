// Package embedded keeps the Log, Facts, Profiles, Counts and Catalog on the local disk,
// each in a Pebble database of its own, for one process at a time.
package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"shoal/schemas"
)

// layoutFormat versions the keys and values of all five stores.
const layoutFormat = 1

var formatKey = []byte("\x00format")

// Options says where the stores are.
type Options struct {
	Dir    string // each store has a folder in it
	FS     vfs.FS // the real disk if nil
	Logger *slog.Logger
	// Serving is set for a process that will answer many lookups.
	Serving bool
	// StandBack, if set, is called at the start of each goroutine that compacts.
	StandBack func()
}

// database is the Pebble database of one store.
type database struct {
	db      *pebble.DB
	options *pebble.Options
	staging string // holds tables until they are ingested
	staged  atomic.Int64

	trickled atomic.Int64 // when the last small write was, in Unix milliseconds
	unsynced atomic.Int64 // numbers the writes that have left their sync for later
	synced   mark
}

func open(opts Options, name string, tune func(*pebble.Options)) (*database, error) {
	fs := cmp.Or(opts.FS, vfs.Default)
	dir := fs.PathJoin(opts.Dir, name)
	files := &folder{FS: fs, dir: dir, log: opts.Logger.With("store", name)}
	used, err := files.inspect()
	if err != nil {
		return nil, err
	}
	options := &pebble.Options{
		FS: files, Logger: files, EventListener: files.listener(),
		FormatMajorVersion:    pebble.FormatValueSeparation,
		ErrorIfNotExists:      used, // or one lost marker file would have it start afresh, and delete the rest
		L0StopWritesThreshold: 200,  // an import adds a sublevel with each batch, and must not stall
	}
	if opts.StandBack != nil {
		options.EventListener.CompactionBegin = func(pebble.CompactionInfo) { opts.StandBack() }
	}
	tune(options)
	options.EnsureDefaults()
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, files.unopened(err)
	}
	d := &database{db: db, options: options, staging: fs.PathJoin(dir, "staging")}
	if err := errors.Join(d.checkFormat(files), fs.RemoveAll(d.staging), fs.MkdirAll(d.staging, 0o700)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return d, nil
}

func (d *database) checkFormat(files *folder) error {
	stored, err := d.get(formatKey)
	if err != nil {
		return files.unopened(err)
	}
	if stored == nil {
		// Whatever is written later syncs this with it.
		return d.db.Set(formatKey, []byte{layoutFormat}, pebble.NoSync)
	}
	c := schemas.NewCursor(stored)
	c.Format("the store in "+files.dir, layoutFormat)
	return c.Err()
}

// Check implements storage.Store.
func (d *database) Check(context.Context) error {
	if err := d.db.LogData(nil, pebble.Sync); err != nil {
		return fmt.Errorf("cannot write: %w; check the disk's free space and permissions", err)
	}
	return nil
}

// Close implements storage.Store.
func (d *database) Close() error { return d.db.Close() }

// view lends out a key's value, if there is one.
func (d *database) view(key []byte, use func(value []byte)) error {
	value, closer, err := d.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	use(value)
	return closer.Close()
}

// get returns a copy of a key's value, or nil if there is none.
func (d *database) get(key []byte) (copied []byte, err error) {
	err = d.view(key, func(value []byte) { copied = append([]byte{}, value...) })
	return copied, err
}

// each visits the keys from lower up to, but not including, upper.
func (d *database) each(ctx context.Context, lower, upper []byte, visit func(key, value []byte) error) (err error) {
	iter, err := d.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, iter.Close()) }()
	for iter.First(); iter.Valid(); iter.Next() {
		value, err := iter.ValueAndErr()
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = visit(iter.Key(), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// after returns the first key past all that start with a prefix.
func after(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
