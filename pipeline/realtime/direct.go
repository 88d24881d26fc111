package realtime

import (
	"context"
	"sync"

	"shoal/pipeline/catalog"
	"shoal/pipeline/ingest"
	"shoal/schemas"
	"shoal/storage"
)

// unfinishedKey stands in the catalog while facts that no log holds may be missing from their profiles.
const unfinishedKey = "unfinished-import"

// imports counts the direct imports under way. The mark is theirs while there are any.
type imports struct {
	sync.Mutex
	running int
	failed  bool // one of them left facts unfolded
}

// Import is a series of writes that do not come through the log, so that no replay will finish
// one that was cut off: it leaves a mark for Recover instead. Only one process may use the stores.
type Import struct {
	*Writer
	begun, failed bool
	// deferred is set for a large import into an empty store. Each user is then
	// folded once, at the end, and not once for every batch that they are in.
	deferred bool
}

// Write stores a batch. more says that others will probably follow.
func (im *Import) Write(ctx context.Context, batches ingest.Batches, more bool) (err error) {
	if !im.begun {
		if more {
			if im.deferred, err = storage.NoFacts(ctx, im.Stores.Facts); err != nil {
				return err
			}
		}
		if err := im.enter(ctx); err != nil {
			return err
		}
		im.begun = true
	}
	// Finishing the batch is cheaper than recovering from half of it.
	if ctx = context.WithoutCancel(ctx); im.deferred {
		err = im.storeInBulk(ctx, batches, nil)
	} else {
		err = im.Writer.Write(ctx, batches)
	}
	im.failed = im.failed || err != nil
	return err
}

// Finish makes visible all that was written. It must be called, even after a failure.
func (im *Import) Finish(ctx context.Context) (err error) {
	if !im.begun {
		return nil
	}
	if im.deferred && !im.failed {
		err = im.mergeAll(ctx)
	}
	im.imports.Lock()
	defer im.imports.Unlock()
	im.imports.running--
	if im.imports.failed = im.imports.failed || im.failed || err != nil; im.imports.running > 0 || im.imports.failed {
		return err
	}
	return im.unmark(context.WithoutCancel(ctx), nil)
}

func (w *Writer) enter(ctx context.Context) error {
	w.imports.Lock()
	defer w.imports.Unlock()
	if w.imports.running == 0 {
		if err := w.unmark(ctx, w.mergeAll); err != nil {
			return err
		}
		mark := catalog.Document[struct{}]{Key: unfinishedKey}
		if err := mark.Put(ctx, w.Stores.Catalog); err != nil {
			return err
		}
	}
	w.imports.running++
	return nil
}

// Recover folds in the facts of an import that was cut off.
func (w *Writer) Recover(ctx context.Context) error {
	w.imports.Lock()
	defer w.imports.Unlock()
	if w.imports.running > 0 {
		return nil
	}
	return w.unmark(ctx, w.mergeAll)
}

// unmark deletes the mark if there is one, after running first if there is that.
func (w *Writer) unmark(ctx context.Context, first func(context.Context) error) error {
	mark, err := catalog.Get[struct{}](ctx, w.Stores.Catalog, unfinishedKey)
	if err == nil && mark.Version != 0 && first != nil {
		err = first(ctx)
	}
	if err != nil {
		return err
	}
	if w.imports.failed = false; mark.Version == 0 {
		return nil
	}
	return w.Stores.Catalog.Delete(ctx, mark.Key, mark.Version)
}

// mergeAll folds every user's facts into their profile.
func (w *Writer) mergeAll(ctx context.Context) error {
	const ranges = 32
	return inParallel(ctx, storage.AllUsers.Split(ranges), false, w.Flush, func(ctx context.Context, users storage.Range, tally *Tally) error {
		return w.Stores.Facts.Scan(ctx, users, func(page []schemas.History) error {
			// Any day may have got new facts.
			tally.noteOldest(w.Catalog.Now() - w.Catalog.Cached().Settings.Retention)
			if err := w.Backfill(ctx, page, tally); err != nil || !tally.Full() {
				return err
			}
			return w.Flush(ctx, tally)
		})
	})
}
