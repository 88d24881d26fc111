package storagetest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shoal/storage"
)

// Groups are the consumer groups that the Log suite uses.
var Groups = []string{"first", "second"}

// Log checks a driver of storage.Log.
func Log(t *testing.T, open func(*testing.T) storage.Log) {
	run(t, open, map[string]func(*testing.T, storage.Log){
		"groups are independent and resume": groupsResume,
		"a failed batch comes again":        failedBatchReturns,
		"a held batch is not committed":     heldBatchWaits,
		"a commit waits for the work left":  commitWaitsForWork,
		"members share a stream":            membersShare,
		"batches keep to their size":        batchesAreBounded,
		"follow starts at a position":       followFromPosition,
	})
}

// publish appends records with the values "first" to "first+n-1", and returns those.
func publish(t *testing.T, log storage.Log, stream storage.Stream, first, n int) (values []string) {
	var records []storage.Record
	for i := first; i < first+n; i++ {
		values = append(values, fmt.Sprint(i))
		records = append(records, storage.Record{Key: fmt.Appendf(nil, "key-%d", i%17), Value: fmt.Append(nil, i)})
	}
	require.NoError(t, log.Append(t.Context(), stream, records))
	return values
}

// drain runs a group's members until it has caught up, and returns the batches that they got.
func drain(t *testing.T, log storage.Log, group string, members, maxBytes int) (batches [][]storage.Record) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	got, ended := make(chan []storage.Record, 10_000), make(chan error)
	for range members {
		go func() {
			ended <- log.Consume(ctx, storage.Live, group, maxBytes, func(_ context.Context, batch []storage.Record) error {
				kept := make([]storage.Record, len(batch))
				for i, r := range batch {
					r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
					kept[i] = r
				}
				got <- kept
				return nil
			})
		}()
	}
	assert.NoError(t, log.Await(ctx, storage.Live, group))
	stop()
	for range members {
		assert.ErrorIs(t, <-ended, context.Canceled)
	}
	close(got)
	for batch := range got {
		batches = append(batches, batch)
	}
	return batches
}

func valuesOf(batches ...[]storage.Record) (values []string) {
	for _, batch := range batches {
		for _, record := range batch {
			values = append(values, string(record.Value))
		}
	}
	return values
}

func requirePending(t *testing.T, log storage.Log, group string, want int) {
	pending, err := log.Pending(t.Context(), storage.Live, group)
	require.NoError(t, err)
	require.EqualValues(t, want, pending)
}

func groupsResume(t *testing.T, log storage.Log) {
	requirePending(t, log, Groups[0], 0)
	require.NoError(t, log.Await(t.Context(), storage.Live, Groups[0]))
	require.NoError(t, log.Append(t.Context(), storage.Live, nil))
	early := publish(t, log, storage.Live, 0, 100)
	publish(t, log, storage.Bulk, 1000, 5)
	requirePending(t, log, Groups[0], 100)

	batches := drain(t, log, Groups[0], 1, 1<<20)
	require.ElementsMatch(t, early, valuesOf(batches...))
	partitions, offsets := map[string]int{}, storage.Offsets{}
	for _, batch := range batches {
		for _, r := range batch {
			if partition, seen := partitions[string(r.Key)]; seen {
				require.Equal(t, partition, r.Partition, "a key keeps its partition")
			}
			require.GreaterOrEqual(t, r.Offset, offsets[r.Partition])
			require.WithinDuration(t, time.Now(), time.UnixMilli(r.Time), 5*time.Minute)
			partitions[string(r.Key)], offsets[r.Partition] = r.Partition, r.Offset+1
		}
	}
	require.Len(t, partitions, 17)
	requirePending(t, log, Groups[0], 0)

	late := publish(t, log, storage.Live, 100, 30)
	requirePending(t, log, Groups[0], 30)
	requirePending(t, log, Groups[1], 130)
	require.ElementsMatch(t, late, valuesOf(drain(t, log, Groups[0], 1, 1<<20)...))
	require.ElementsMatch(t, append(early, late...), valuesOf(drain(t, log, Groups[1], 1, 1<<20)...))
}

func failedBatchReturns(t *testing.T, log storage.Log) {
	want := publish(t, log, storage.Live, 0, 20)
	err := log.Consume(t.Context(), storage.Live, Groups[0], 1<<20, func(context.Context, []storage.Record) error { return errStop })
	require.ErrorIs(t, err, errStop)
	requirePending(t, log, Groups[0], 20)

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, log.Await(ctx, storage.Live, Groups[0]), context.DeadlineExceeded)
	require.ElementsMatch(t, want, valuesOf(drain(t, log, Groups[0], 1, 1<<20)...))
}

func heldBatchWaits(t *testing.T, log storage.Log) {
	want := slices.Concat(publish(t, log, storage.Live, 0, 20), publish(t, log, storage.Live, 20, 20))
	for _, last := range []error{errStop, nil} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var got []string
		err := log.Consume(ctx, storage.Live, Groups[0], 1, func(_ context.Context, batch []storage.Record) error {
			requirePending(t, log, Groups[0], len(want))
			if got = append(got, valuesOf(batch)...); len(batch) > 0 {
				return storage.ErrHold
			}
			cancel()
			return last
		})
		cancel()
		require.ErrorIs(t, err, cmp.Or(last, context.Canceled))
		require.ElementsMatch(t, want, got)
	}
	requirePending(t, log, Groups[0], 0)
}

func commitWaitsForWork(t *testing.T, log storage.Log) {
	for _, last := range []error{errStop, nil} {
		publish(t, log, storage.Live, 0, 1)
		pending, err := log.Pending(t.Context(), storage.Live, Groups[0])
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		first, handledMore := true, make(chan struct{})
		err = log.Consume(ctx, storage.Live, Groups[0], 1<<20, func(context.Context, []storage.Record) error {
			if !first {
				requirePending(t, log, Groups[0], int(pending)+1)
				close(handledMore)
				cancel()
				return nil
			}
			first = false
			publish(t, log, storage.Live, 1, 1)
			return storage.Afterwards(func() error {
				<-handledMore
				return last
			})
		})
		cancel()
		require.ErrorIs(t, err, cmp.Or(last, context.Canceled))
		if last != nil {
			requirePending(t, log, Groups[0], 2) // nor is the batch after it committed
		}
	}
	requirePending(t, log, Groups[0], 0)
}

func membersShare(t *testing.T, log storage.Log) {
	want := publish(t, log, storage.Live, 0, 500)
	got := valuesOf(drain(t, log, Groups[0], 2, 1<<20)...)
	require.Subset(t, got, want)
	require.Subset(t, want, got)
}

func batchesAreBounded(t *testing.T, log storage.Log) {
	const records = 40
	value := bytes.Repeat([]byte("v"), storage.MaxRecordBytes-10)
	for i := range records {
		require.NoError(t, log.Append(t.Context(), storage.Live, []storage.Record{{Key: fmt.Append(nil, i), Value: value}}))
	}
	batches := drain(t, log, Groups[0], 1, 2<<20)
	require.Len(t, valuesOf(batches...), records)
	for _, batch := range batches {
		require.Less(t, len(batch), records/2)
		require.True(t, bytes.Equal(value, batch[0].Value))
	}
}

func followFromPosition(t *testing.T, log storage.Log) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	publish(t, log, storage.Changes, 0, 50)
	from, err := log.Ends(ctx, storage.Changes)
	require.NoError(t, err)
	want := publish(t, log, storage.Changes, 50, 50)

	var got []string
	err = log.Follow(ctx, storage.Changes, from, func(batch []storage.Record, position storage.Offsets) error {
		if len(got) == 0 {
			want = append(want, publish(t, log, storage.Changes, 100, 50)...)
		}
		got = append(got, valuesOf(batch)...)
		ends, err := log.Ends(ctx, storage.Changes)
		if err == nil && position.Reached(ends) {
			return errStop
		}
		return err
	})
	require.ErrorIs(t, err, errStop)
	require.ElementsMatch(t, want, got)
}
