package kafka

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"shoal/storage"
)

const (
	// maxProduceRequests bounds the requests in flight to a broker, each of which holds a connection.
	maxProduceRequests = 32
	// keylessRun is how many records with no key go to one partition before the next has its turn.
	keylessRun = 256
)

// Append writes to all partitions at once, and to each in the order given.
func (l *Log) Append(ctx context.Context, stream storage.Stream, records []storage.Record) error {
	for _, record := range records {
		if size := len(record.Key) + len(record.Value); size > storage.MaxRecordBytes {
			return fmt.Errorf("a record of %d bytes is over the log's limit of %d", size, storage.MaxRecordBytes)
		}
	}
	topic := l.topic(stream)
	var shares [][]*storage.Record
	err := l.onTopic(ctx, topic, callTimeout, func(_ context.Context, partitions []int) error {
		shares = spread(records, partitions)
		return nil
	})
	for err == nil {
		batches := map[int][]byte{}
		for partition, share := range shares {
			if len(share) > 0 {
				// Timelines hardly shrink.
				batches[partition], shares[partition] = encodeBatch(share, stream != storage.Changes)
			}
		}
		if len(batches) == 0 {
			break
		}
		err = l.produce(ctx, topic, batches)
	}
	return err
}

// spread returns each partition's share of the records.
func spread(records []storage.Record, partitions []int) [][]*storage.Record {
	shares := make([][]*storage.Record, len(partitions))
	turn := rand.N(len(partitions))
	for i := range records {
		partition := (turn + i/keylessRun) % len(partitions)
		if key := records[i].Key; len(key) > 0 {
			partition = kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: key}, partitions...)
		}
		shares[partition] = append(shares[partition], &records[i])
	}
	return shares
}

// produce sends each partition its batch, with one request to each leader. A retry leaves out those that were taken.
func (l *Log) produce(ctx context.Context, topic string, batches map[int][]byte) error {
	if err := l.producing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.producing.Release(1)
	return l.onTopic(ctx, topic, callTimeout, func(ctx context.Context, _ []int) error {
		replies, err := askLeaders[*produce.Response](ctx, l, topic, slices.Collect(maps.Keys(batches)), func(led []int) protocol.Message {
			sent := rawproduce.RequestTopic{Topic: topic}
			for _, partition := range led {
				batch := protocol.RawRecordSet{Reader: bytes.NewReader(batches[partition])}
				sent.Partitions = append(sent.Partitions, rawproduce.RequestPartition{Partition: int32(partition), RecordSet: batch})
			}
			return &rawproduce.Request{Acks: int16(kafkago.RequireAll), Timeout: int32(callTimeout.Milliseconds() / 2), Topics: []rawproduce.RequestTopic{sent}}
		})
		for _, reply := range replies {
			for _, answered := range reply.Topics {
				for _, partition := range answered.Partitions {
					if err = cmp.Or(err, errorOf(partition.ErrorCode)); partition.ErrorCode == 0 {
						delete(batches, int(partition.Partition))
					}
				}
			}
		}
		if err == nil && len(batches) > 0 {
			return protocol.ErrNoPartition
		}
		return err
	})
}
