package kafka

import (
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listoffsets"

	"shoal/storage"
)

const (
	// Await's pause between polls grows with the time waited, so that it adds about a tenth.
	minPoll = 2 * time.Millisecond
	maxPoll = 25 * time.Millisecond
	// surveyInterval is how often Await looks at what retention has removed meanwhile.
	surveyInterval = time.Second
)

// Ends returns the position after the stream's last records.
func (l *Log) Ends(ctx context.Context, stream storage.Stream) (ends storage.Offsets, err error) {
	topic := l.topic(stream)
	err = l.onTopic(ctx, topic, callTimeout, func(ctx context.Context, partitions []int) (err error) {
		ends, err = l.listOffsets(ctx, topic, partitions, kafkago.LastOffset)
		return err
	})
	return ends, err
}

// Pending leaves out records that retention has removed.
func (l *Log) Pending(ctx context.Context, stream storage.Stream, group string) (int64, error) {
	p, err := l.survey(ctx, stream, group)
	if err != nil {
		return 0, err
	}
	var pending int64
	for partition, end := range p.ends {
		pending += end - p.next[partition]
	}
	return pending, nil
}

// Await does not wait for records that retention has removed.
func (l *Log) Await(ctx context.Context, stream storage.Stream, group string) error {
	p, err := l.survey(ctx, stream, group)
	if err != nil {
		return err
	}
	goal, began := p.ends, time.Now()
	for !p.next.Reached(goal) {
		if !sleep(ctx, min(minPoll+time.Since(began)/10, maxPoll)) {
			return ctx.Err()
		}
		if time.Since(p.surveyed) > surveyInterval {
			if p, err = l.survey(ctx, stream, group); err != nil {
				return err
			}
			continue
		}
		committed, err := l.committed(ctx, l.topic(stream), l.group(stream, group))
		if err != nil {
			return err
		}
		for partition, offset := range committed {
			if offset != p.committed[partition] { // One that has not moved may be out of range.
				p.next[partition] = max(p.next[partition], offset)
			}
		}
	}
	return nil
}

// progress is where a group stands in a stream.
type progress struct {
	committed storage.Offsets
	next      storage.Offsets // where it would go on: the oldest record, if it has no commit in range
	ends      storage.Offsets
	surveyed  time.Time
}

func (l *Log) survey(ctx context.Context, stream storage.Stream, group string) (p progress, err error) {
	topic := l.topic(stream)
	// Commits are read before ends, so that one past the end cannot be merely newer.
	if p.committed, err = l.committed(ctx, topic, l.group(stream, group)); err != nil {
		return p, err
	}
	if p.ends, err = l.Ends(ctx, stream); err != nil {
		return p, err
	}
	var behind []int
	for partition, end := range p.ends {
		if p.committed[partition] != end {
			behind = append(behind, partition)
		}
	}
	var firsts storage.Offsets
	err = l.onTopic(ctx, topic, callTimeout, func(ctx context.Context, _ []int) (err error) {
		firsts, err = l.listOffsets(ctx, topic, behind, kafkago.FirstOffset)
		return err
	})
	p.next, p.surveyed = storage.Offsets{}, time.Now()
	for partition, end := range p.ends {
		next := p.committed[partition]
		if first := firsts[partition]; next < first || next > end {
			next = min(first, end)
		}
		p.next[partition] = next
	}
	return p, err
}

// committed returns a group's commits, leaving out the partitions that have none.
func (l *Log) committed(ctx context.Context, topic, group string) (storage.Offsets, error) {
	offsets := storage.Offsets{}
	err := l.onTopic(ctx, topic, callTimeout, func(ctx context.Context, partitions []int) error {
		reply, err := l.client.OffsetFetch(ctx, &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: partitions}})
		if err != nil {
			return err
		}
		if reply.Error != nil {
			return fmt.Errorf("group %s: %w", group, reply.Error)
		}
		for _, partition := range reply.Topics[topic] {
			if partition.Error != nil {
				return fmt.Errorf("group %s: %w", group, partition.Error)
			}
			if partition.CommittedOffset >= 0 {
				offsets[partition.Partition] = partition.CommittedOffset
			}
		}
		return nil
	})
	return offsets, err
}

// listOffsets returns one bound of each partition: kafkago.FirstOffset or kafkago.LastOffset.
func (l *Log) listOffsets(ctx context.Context, topic string, partitions []int, bound int64) (storage.Offsets, error) {
	replies, err := askLeaders[*listoffsets.Response](ctx, l, topic, partitions, func(led []int) protocol.Message {
		asked := listoffsets.RequestTopic{Topic: topic}
		for _, partition := range led {
			asked.Partitions = append(asked.Partitions, listoffsets.RequestPartition{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: bound})
		}
		return &offsetsRequest{ReplicaID: -1, Topics: []listoffsets.RequestTopic{asked}}
	})
	offsets := storage.Offsets{}
	for _, reply := range replies {
		for _, answered := range reply.Topics {
			for _, partition := range answered.Partitions {
				if offsets[int(partition.Partition)] = partition.Offset; partition.ErrorCode != 0 {
					return nil, fmt.Errorf("asking the leader of partition %d: %w", partition.Partition, errorOf(partition.ErrorCode))
				}
			}
		}
	}
	return offsets, err
}
