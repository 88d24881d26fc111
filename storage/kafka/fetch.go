package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"shoal/storage"
)

const (
	fetchBytes = 1 << 20 // from one partition
	// fetchWait is how long the broker holds a fetch that finds nothing. A record ends the wait.
	fetchWait = 3 * time.Second
	// oldest is the position of a reader that has none yet.
	oldest = kafkago.FirstOffset
)

// gap is a position that a partition does not hold: it has the records from first up to end.
type gap struct {
	partition          int
	offset, first, end int64
}

// fetcher reads the partitions of one leader into a queue.
type fetcher struct {
	*reader
	queue    *queue
	offsets  storage.Offsets
	caughtUp bool
	// start runs another fetcher, for partitions that have another leader.
	start func(storage.Offsets)
}

func (f *fetcher) run(ctx context.Context) error {
	for f.queue.awaitRoom(ctx) {
		var lost []gap
		err := f.log.onTopic(ctx, f.topic, callTimeout, func(ctx context.Context, _ []int) (err error) {
			if lost, err = f.step(ctx); err != nil {
				f.idle()
			}
			return err
		})
		if err != nil {
			f.idle()
			lost, err = nil, f.log.rideOut(ctx, err)
		}
		for i := 0; i < len(lost) && err == nil; i++ {
			err = f.skip(lost[i])
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f *fetcher) idle() { f.queue.idle(slices.Collect(maps.Keys(f.offsets))...) }

// step fetches once, or finds the partitions that do not hold the fetcher's position.
func (f *fetcher) step(ctx context.Context) (lost []gap, err error) {
	partitions, err := f.shed(ctx)
	if err != nil {
		return nil, err
	}
	astray := slices.DeleteFunc(slices.Clone(partitions), func(partition int) bool { return f.offsets[partition] != oldest })
	if len(astray) == 0 {
		if astray, err = f.fetch(ctx, partitions); len(astray) == 0 {
			return nil, err
		}
	}
	firsts, err := f.log.listOffsets(ctx, f.topic, astray, kafkago.FirstOffset)
	if err != nil {
		return nil, err
	}
	ends, err := f.log.listOffsets(ctx, f.topic, astray, kafkago.LastOffset)
	if err != nil {
		return nil, err
	}
	for _, partition := range astray {
		g := gap{partition, f.offsets[partition], firsts[partition], ends[partition]}
		if g.first <= g.offset && g.offset <= g.end { // A new leader has it after all.
			return nil, kafkago.OffsetOutOfRange
		}
		lost = append(lost, g)
	}
	return lost, nil
}

// shed keeps the partitions of one leader, and gives the rest to new fetchers. It returns them
// in a random order, since only the first that has anything may return a batch above the limit.
func (f *fetcher) shed(ctx context.Context) (kept []int, err error) {
	groups, err := f.log.byLeader(ctx, f.topic, slices.Collect(maps.Keys(f.offsets)))
	if err != nil {
		return nil, err
	}
	for _, led := range groups[1:] {
		others := storage.Offsets{}
		for _, partition := range led {
			others[partition] = f.offsets[partition]
			delete(f.offsets, partition)
		}
		f.start(others)
	}
	kept = groups[0]
	rand.Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
	return kept, nil
}

// skip moves to a partition's oldest record, if the reader agrees.
func (f *fetcher) skip(lost gap) error {
	if lost.offset != oldest {
		if err := f.onGap(lost); err != nil {
			return err
		}
	}
	f.offsets[lost.partition], f.caughtUp = lost.first, false
	f.queue.put(run{partition: lost.partition, buffer: new(buffer), next: lost.first, behind: lost.first < lost.end})
	return nil
}

// fetch returns the partitions whose positions are out of range.
func (f *fetcher) fetch(ctx context.Context, partitions []int) (astray []int, err error) {
	asked := fetch.RequestTopic{Topic: f.topic}
	for _, partition := range partitions {
		asked.Partitions = append(asked.Partitions, fetch.RequestPartition{
			Partition: int32(partition), CurrentLeaderEpoch: -1, FetchOffset: f.offsets[partition], LogStartOffset: -1, PartitionMaxBytes: fetchBytes,
		})
	}
	request := &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, MaxBytes: max(fetchBytes, int32(f.maxBytes/2)), MaxWaitTime: int32(fetchWait.Milliseconds()), Topics: []fetch.RequestTopic{asked},
	}
	if f.caughtUp { // Otherwise a batch is waiting to hear, even that there is nothing.
		request.MinBytes = 1
	}
	message, err := f.log.transport.RoundTrip(ctx, f.log.client.Addr, request)
	if err != nil {
		return nil, err
	}
	reply := message.(*fetchReply)
	if reply.ErrorCode != 0 || len(reply.Topics) == 0 {
		return nil, cmp.Or(errorOf(reply.ErrorCode), error(protocol.ErrNoPartition))
	}
	var runs []run
	var empty []int
	for _, fetched := range reply.Topics[0].Partitions {
		switch r, failure := f.decode(fetched); {
		case errors.Is(failure, kafkago.OffsetOutOfRange):
			astray = append(astray, r.partition)
		case failure != nil:
			err = failure
		case r.next == f.offsets[r.partition]:
			r.buffer.release()
			empty = append(empty, r.partition)
		default:
			runs, f.offsets[r.partition] = append(runs, r), r.next
		}
	}
	f.caughtUp = !slices.ContainsFunc(runs, func(r run) bool { return r.behind })
	f.queue.put(runs...)
	f.queue.idle(empty...)
	return astray, err
}

func (f *fetcher) decode(fetched fetchedPartition) (r run, err error) {
	if r.partition, r.buffer = int(fetched.Partition), fetched.Batches.buffer; fetched.ErrorCode != 0 {
		return r, errorOf(fetched.ErrorCode)
	}
	r.buffer.records, r.next, err = decodeBatches(r.buffer.records, r.buffer.data, r.partition, f.offsets[r.partition])
	r.records, r.behind = r.buffer.records, r.next < fetched.HighWatermark
	return r, err
}
