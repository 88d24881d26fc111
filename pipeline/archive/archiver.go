package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal/pipeline/ingest"
	"shoal/storage"
)

// Group is the consumer group that archivers share.
const Group = "archiver"

const (
	batchBytes   = 64 << 20
	manyRecords  = 200_000 // make a file of a few megabytes
	longestWait  = 5 * time.Minute
	pollInterval = 3 * time.Second
	longestRetry = time.Minute
	longestYield = time.Minute
	tailHold     = 5 * time.Second
)

// Archiver copies the log's streams into the archive, as the consumer group Group.
//
// The log commits each batch as soon as it is handled, so a steady consumer would publish
// a tiny file every moment. An archiver lets records gather, and joins the group only for a burst.
type Archiver struct {
	Archive *Archive
	Log     storage.Log
	Streams []storage.Stream
	Decode  func(storage.Stream, []storage.Record) ingest.Decoded // its Batches are released after use
	Logger  *slog.Logger
	// Ahead, if set, is the group whose backlog comes first: archiving takes more time than folding, and nobody waits for it.
	Ahead string
}

// Run archives until ctx ends. It logs a store's failure and tries again.
func (r *Archiver) Run(ctx context.Context) {
	var streams sync.WaitGroup
	for _, stream := range r.Streams {
		streams.Go(func() { r.follow(ctx, stream) })
	}
	streams.Wait()
}

func (r *Archiver) follow(ctx context.Context, stream storage.Stream) {
	var due time.Time // at once: what is there at the start has waited for who knows how long
	var before int64
	for delay := pollInterval; ; {
		pending, err := r.Log.Pending(ctx, stream, Group)
		switch {
		case err != nil:
		case pending >= manyRecords || pending > 0 && pending >= before && !time.Now().Before(due):
			r.giveWay(ctx, stream)
			if err = r.burst(ctx, stream); err == nil {
				due, before = time.Now().Add(longestWait), 0
			}
		case pending == 0 || pending < before: // another archiver has taken the oldest
			due, before = time.Now().Add(longestWait), pending
		default:
			before = pending
		}
		if err == nil {
			delay = pollInterval
		} else if ctx.Err() == nil {
			delay = min(2*delay, longestRetry)
			r.Logger.Warn("cannot archive; the events wait in the log", "stream", stream, "retry_in", delay, "error", err)
		}
		if pause(ctx, delay) != nil {
			return
		}
	}
}

// giveWay waits a while for the group ahead to clear a backlog. The burst will meet any failure itself.
func (r *Archiver) giveWay(ctx context.Context, stream storage.Stream) {
	for until := time.Now().Add(longestYield); r.Ahead != "" && time.Now().Before(until); {
		if pending, err := r.Log.Pending(ctx, stream, r.Ahead); err != nil || pending < manyRecords || pause(ctx, pollInterval) != nil {
			return
		}
	}
}

// Flush returns once all that was appended to the streams before the call is in the archive,
// whether or not Run is running here or elsewhere. With none named, it takes all of Streams.
func (r *Archiver) Flush(ctx context.Context, streams ...storage.Stream) error {
	if len(streams) == 0 {
		streams = r.Streams
	}
	bursts, ctx := errgroup.WithContext(ctx)
	for _, stream := range streams {
		bursts.Go(func() error {
			pending, err := r.Log.Pending(ctx, stream, Group)
			if err == nil && pending > 0 {
				err = r.burst(ctx, stream)
			}
			if err != nil {
				return fmt.Errorf("archiving the %s stream: %w", stream, err)
			}
			return nil
		})
	}
	return bursts.Wait()
}

var errCaughtUp = errors.New("the group has caught up")

// burst is a member of the group until that has committed all that the stream holds now.
func (r *Archiver) burst(ctx context.Context, stream storage.Stream) error {
	goal, err := r.Log.Ends(ctx, stream)
	if err != nil {
		return err
	}
	owed := func(record storage.Record) bool { return record.Offset < goal[record.Partition] }
	member, ctx := errgroup.WithContext(ctx)
	member.Go(func() error {
		if err := r.Log.Await(ctx, stream, Group); err != nil {
			return err
		}
		return errCaughtUp
	})
	member.Go(func() error {
		return r.Log.Consume(ctx, stream, Group, batchBytes, func(ctx context.Context, records []storage.Record) error {
			// A few newcomers are held until the burst ends, which leaves them to the next.
			// Not for ever: Await started a moment after goal was read, and may be waiting for them.
			if len(records) < manyRecords/4 && !slices.ContainsFunc(records, owed) {
				if err := pause(ctx, tailHold); err != nil {
					return err
				}
			}
			batches := r.Decode(stream, records).Batches
			defer batches.Release()
			return r.Archive.Write(ctx, batches)
		})
	})
	if err := member.Wait(); !errors.Is(err, errCaughtUp) {
		return err
	}
	return nil
}
