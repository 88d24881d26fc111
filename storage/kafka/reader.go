package kafka

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"shoal/storage"
)

const watchInterval = time.Second

var errRepartitioned = errors.New("the topic's partitions have changed")

// reader turns some partitions of a topic into a series of batches, fetching ahead of their use.
type reader struct {
	log        *Log
	topic      string
	partitions int // in the whole topic, when the reader's were chosen
	maxBytes   int
	// onGap decides on a position that is gone: with no error, reading goes on from the oldest record.
	onGap func(gap) error
}

// read calls deliver with each batch and the position after it in the partitions that moved.
// It ends with the cause of ctx's end, a lasting failure, errRepartitioned or deliver's error.
// After storage.ErrHold it goes on, and does not wait for the next batch.
func (r *reader) read(ctx context.Context, from storage.Offsets, deliver func([]storage.Record, storage.Offsets) error) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	queue := newQueue(r.maxBytes, from)
	var start func(storage.Offsets)
	start = func(offsets storage.Offsets) {
		f := &fetcher{reader: r, queue: queue, offsets: offsets, start: start}
		background.Go(func() { stop(f.run(ctx)) })
	}
	if len(from) > 0 {
		start(maps.Clone(from))
	}
	background.Go(func() { stop(r.watch(ctx)) })
	for holding := false; ; {
		batch, moved, err := queue.take(ctx, !holding)
		if err != nil {
			return err
		}
		err = deliver(batch, moved)
		if holding = errors.Is(err, storage.ErrHold); err != nil && !holding {
			return err
		}
	}
}

// watch returns when partitions are added, which nobody would read otherwise.
// Failures are the fetchers' to report.
func (r *reader) watch(ctx context.Context) error {
	for sleep(ctx, watchInterval) {
		lookup, cancel := context.WithTimeout(ctx, callTimeout)
		partitions, err := r.log.partitions(lookup, r.topic)
		cancel()
		if err == nil && len(partitions) != r.partitions {
			return errRepartitioned
		}
	}
	return ctx.Err()
}
