// Package nightly runs the jobs that go over every user: backfills, and the nightly job.
//
// A job is cut into splits, by file or by range of users. Each split is a record of the splits
// stream, so the log's consumer group shares them out. A worker does a short slice of one, stores
// its cursor in the catalog, and puts the record back. Any process may move a job from one
// step to the next, since each move is a compare-and-set.
package nightly

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal/pipeline/archive"
	"shoal/pipeline/catalog"
	"shoal/pipeline/ingest"
	"shoal/pipeline/monitor"
	"shoal/pipeline/realtime"
	"shoal/storage"
)

// Jobs starts, moves and works on jobs.
type Jobs struct {
	*realtime.Writer
	Gate    *ingest.Gate
	Monitor *monitor.Monitor
	Logger  *slog.Logger
	// Archiver is nil if there is no archive. Its streams are flushed before the archive is compacted.
	Archiver *archive.Archiver
	// Lanes are the streams of live events, which jobs give way to.
	Lanes []storage.Stream
	// Ranges is how many splits a step over all users has. Each writes its own share of every sketch.
	// Zero, for a log that processes share, goes by its partitions.
	Ranges int
	// Hour is when, in the store's time zone, the nightly job is due.
	Hour int
	// Alone says that no server's workers can be counted on, so whoever waits for a job works on it.
	Alone bool
	// Importing reports whether facts are being stored that do not come through the log.
	Importing func() bool

	logChecked atomic.Int64 // when this process last looked whether the log had lost splits
}

// Schedule starts the nightly job when it is due, and moves it on, until ctx ends or a store fails.
func (j *Jobs) Schedule(ctx context.Context) error {
	return monitor.Every(time.Second, func(ctx context.Context) error { return j.stepNightly(ctx, true) })(ctx)
}

// DriveBackfills starts and finishes backfills that nobody waits for, until ctx ends or a store fails.
func (j *Jobs) DriveBackfills(ctx context.Context) error {
	return monitor.Every(catalog.PollInterval, func(ctx context.Context) error {
		if j.Catalog.Cached().Building == nil {
			return nil
		}
		return j.stepBackfill(ctx)
	})(ctx)
}

// await calls step until it says that it is done, or one of the job's splits keeps failing.
func (j *Jobs) await(ctx context.Context, job string, step func(context.Context) (done bool, err error)) error {
	began := j.Catalog.Wall().UnixMilli()
	if done, err := step(ctx); done || err != nil {
		return err
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	turned := make(chan struct{}, 1)
	if j.Alone {
		group.Go(func() error {
			if err := j.work(working, turned); working.Err() == nil {
				return err
			}
			return nil
		})
	}
	group.Go(func() error {
		defer stop()
		const pollsBetweenChecks = 10
		for polls, pause := 1, time.Millisecond; ; polls, pause = polls+1, min(pause+pause/2, catalog.PollInterval/2) {
			done, err := step(ctx)
			if !done && err == nil && polls%pollsBetweenChecks == 0 {
				err = j.stuck(ctx, job, began)
			}
			if done || err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-turned:
			case <-time.After(pause):
			}
		}
	})
	return group.Wait()
}
