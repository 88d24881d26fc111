// Package realtime is the write path: it stores facts, folds them into profiles by compare-and-set,
// and tells Counts and the changes stream. Every step can be repeated, so a crash needs only a replay.
package realtime

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"shoal/pipeline/catalog"
	"shoal/pipeline/cores"
	"shoal/pipeline/fair"
	"shoal/pipeline/ingest"
	"shoal/schemas"
	"shoal/storage"
)

// A batch is shared among the cores in slices. The largest suit the stores' bulk routes,
// and the smallest are just worth their own calls.
const smallestSlice, largestSlice = 64 << 10, 12 << 20

// crowdedUsers are folded at a time beside other work, which may need one of their profiles.
const crowdedUsers = 1024

// Writer writes facts and profiles. It is safe for concurrent use.
type Writer struct {
	Stores  storage.Stores
	Catalog *catalog.Catalog
	Turns   fair.Turns

	groupers sync.Pool
	imports  imports
}

// Write stores facts and makes them visible, in the bulk lane's turns.
func (w *Writer) Write(ctx context.Context, batches ingest.Batches) error {
	return w.storeInBulk(ctx, batches, w.fold)
}

// sequel is what to do with facts once they are stored.
type sequel func(context.Context, []schemas.History, *Tally) error

// inSteps takes a few users at a time while other work is about.
func (s sequel) inSteps(ctx context.Context, flow *fair.Flow, histories []schemas.History, tally *Tally) (err error) {
	for len(histories) > 0 && err == nil {
		step := len(histories)
		if flow.Crowded() {
			step = min(step, crowdedUsers)
		}
		if err = flow.Wait(ctx); err == nil {
			err = s(ctx, histories[:step], tally)
		}
		histories = histories[step:]
	}
	return err
}

func (w *Writer) fold(ctx context.Context, histories []schemas.History, tally *Tally) error {
	outgrown, err := w.merge(ctx, histories, false, tally)
	for i := 0; i < len(outgrown) && err == nil; i++ {
		err = w.markForRefold(ctx, outgrown[i], 0)
	}
	return err
}

func (w *Writer) storeInBulk(ctx context.Context, batches ingest.Batches, stored sequel) error {
	flow := w.Turns.Join(fair.Bulk)
	defer flow.Leave()
	flow.Carry(batches.Shares())
	return w.store(ctx, flow, batches, stored, w.Flush)
}

// store appends facts to Facts, a slice at a time, and gives each slice to stored if there is that.
func (w *Writer) store(ctx context.Context, flow *fair.Flow, batches ingest.Batches, stored sequel, flush flusher) error {
	sliceBytes, crowded := min(max(batches.Size()/cores.Count(), smallestSlice), largestSlice), flow.Crowded()
	return inParallel(ctx, batches.Slices(sliceBytes), crowded, flush, func(ctx context.Context, slice ingest.Slice, tally *Tally) error {
		if err := flow.Wait(ctx); err != nil {
			return err
		}
		grouper, pooled := w.groupers.Get().(*ingest.Grouper)
		if !pooled {
			grouper = new(ingest.Grouper)
		}
		histories, err := grouper.Group(slice)
		if err != nil {
			return err
		}
		if err := w.Stores.Facts.Append(ctx, histories); err != nil {
			return fmt.Errorf("storing facts: %w", err)
		}
		if stored != nil {
			if err := stored.inSteps(ctx, flow, histories, tally); err != nil {
				return err
			}
		}
		w.groupers.Put(grouper) // not after a failure, when a store may still hold its buffers
		return nil
	})
}

// flusher empties a tally.
type flusher func(context.Context, *Tally) error

// inParallel shares parts among workers, each with a tally that it flushes.
func inParallel[T any](ctx context.Context, parts []T, crowded bool, flush flusher, work func(context.Context, T, *Tally) error) error {
	var taken atomic.Int64
	worker := func(ctx context.Context) (err error) {
		var tally Tally
		for i := int(taken.Add(1)); i <= len(parts) && err == nil; i = int(taken.Add(1)) {
			if err = work(ctx, parts[i-1], &tally); err == nil && tally.Full() {
				err = flush(ctx, &tally)
			}
		}
		if err != nil {
			return err
		}
		return flush(ctx, &tally)
	}
	if len(parts) == 1 && !crowded { // on busy cores, each hand-over may wait for one
		return worker(ctx)
	}
	group, ctx := errgroup.WithContext(ctx)
	// One worker more than there are cores keeps them busy while another waits for a store.
	for range min(len(parts), cores.Count()+1) {
		group.Go(func() error {
			if crowded || len(parts) > cores.Count()+1 { // a backlog or an import
				cores.StandBack()
			}
			return worker(ctx)
		})
	}
	return group.Wait()
}
