package archive

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"shoal/pipeline/ingest"
	"shoal/schemas"
	"shoal/storage"
	"shoal/storage/embedded"
)

func openLog(t *testing.T, disk vfs.FS) storage.Log {
	opts := embedded.Options{Dir: "data", FS: disk, Logger: slog.New(slog.DiscardHandler)}
	log, err := embedded.OpenLog(opts, map[storage.Stream][]string{storage.Live: {Group}, storage.Events: {Group}})
	require.NoError(t, err)
	return log
}

func newArchiver(store storage.Archive, log storage.Log) *Archiver {
	gate := &ingest.Gate{Retention: 90 * schemas.DayMillis, Now: func() int64 { return int64(today+1) * schemas.DayMillis }}
	return &Archiver{
		Archive: New(store, time.UTC), Log: log, Streams: []storage.Stream{storage.Live, storage.Events}, Logger: slog.New(slog.DiscardHandler),
		Decode: func(stream storage.Stream, records []storage.Record) ingest.Decoded {
			return gate.DecodeRecords(stream, records, true)
		},
	}
}

func publish(t *testing.T, log storage.Log, facts []schemas.Fact) {
	require.NoError(t, log.Append(t.Context(), storage.Live, batchesOf(facts).Records()))
}

func TestArchiverCrashesBetweenPublishAndCommit(t *testing.T) {
	disk, store, facts := vfs.NewMem(), openFolder(t, t.TempDir()), randomFacts(1, 500, 1)
	log := openLog(t, disk)
	publish(t, log, facts)
	require.ErrorIs(t, newArchiver(failingAt(store, 2), log).Flush(t.Context()), errInjected)
	require.NoError(t, log.Close())

	log = openLog(t, disk)
	r := newArchiver(store, log)
	require.NoError(t, r.Flush(t.Context(), storage.Live))
	require.Len(t, readAll(t, r.Archive), 2*len(facts))
	require.EqualValues(t, len(facts), compact(t, r.Archive, nil, nil))
	requireSame(t, facts, readAll(t, r.Archive))
	require.NoError(t, log.Close())
}

// withClock runs a test over the embedded log, on a clock that jumps whenever all are waiting.
func withClock(t *testing.T, test func(*testing.T, storage.Log)) {
	synctest.Test(t, func(t *testing.T) {
		log := openLog(t, vfs.NewMem())
		defer func() { require.NoError(t, log.Close()) }()
		test(t, log)
	})
}

func TestBurstLeavesNewcomersToTheNext(t *testing.T) {
	withClock(t, func(t *testing.T, log storage.Log) {
		store, facts := newMemory(), randomFacts(2, 101, 1)
		publish(t, log, facts[:100])
		newcomer := sync.OnceFunc(func() {
			time.Sleep(time.Second)
			publish(t, log, facts[100:])
		})
		require.NoError(t, newArchiver(hooked{store, func() error { newcomer(); return nil }}, log).Flush(t.Context()))
		requireSame(t, facts[:100], readAll(t, small(store)))
		require.NoError(t, newArchiver(store, log).Flush(t.Context()))
		requireSame(t, facts, readAll(t, small(store)))
	})
}

// behind is a log in which the group "ahead" never catches up.
type behind struct{ storage.Log }

func (b behind) Pending(ctx context.Context, stream storage.Stream, group string) (int64, error) {
	if group == "ahead" {
		return manyRecords, nil
	}
	return b.Log.Pending(ctx, stream, group)
}

func TestRunGivesWayToABacklogButNotForEver(t *testing.T) {
	withClock(t, func(t *testing.T, log storage.Log) {
		facts := randomFacts(3, 10, 1)
		publish(t, log, facts)
		r := newArchiver(newMemory(), behind{log})
		r.Ahead = "ahead"
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.Run(ctx) })
		defer running.Wait()
		defer stop()
		time.Sleep(longestYield - time.Second)
		require.Empty(t, readAll(t, r.Archive))
		time.Sleep(2 * pollInterval)
		requireSame(t, facts, readAll(t, r.Archive))
	})
}

func TestRunGathersAndRidesOutFailures(t *testing.T) {
	withClock(t, func(t *testing.T, log storage.Log) {
		var down atomic.Bool
		store, facts := newMemory(), randomFacts(3, 30, 1)
		a, r := small(store), newArchiver(hooked{store, func() error {
			if down.Load() {
				return errInjected
			}
			return nil
		}}, log)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		publish(t, log, facts[:1])
		running.Go(func() { r.Run(ctx) })
		time.Sleep(time.Second)
		require.Len(t, allFiles(t, a), 1, "a backlog is archived at the start")

		for i := 1; i < 10; i++ {
			time.Sleep(20 * time.Second)
			publish(t, log, facts[i:i+1])
		}
		require.Len(t, allFiles(t, a), 1)
		time.Sleep(longestWait - 2*time.Minute)
		require.Len(t, allFiles(t, a), 2)

		down.Store(true)
		publish(t, log, facts[10:20])
		time.Sleep(2 * longestWait)
		down.Store(false)
		time.Sleep(longestRetry + time.Second)
		requireSame(t, facts[:20], readAll(t, a))

		publish(t, log, facts[20:])
		require.NoError(t, log.Append(ctx, storage.Events, []storage.Record{{Value: []byte("not JSON")}}))
		require.NoError(t, r.Flush(ctx))
		requireSame(t, facts, readAll(t, a))

		flood := make([]storage.Record, manyRecords)
		require.NoError(t, log.Append(ctx, storage.Live, flood))
		time.Sleep(2 * pollInterval)
		pending, err := log.Pending(ctx, storage.Live, Group)
		require.NoError(t, err)
		require.Zero(t, pending, "many records do not wait")
	})
}
