package kafka

import (
	"context"
	"maps"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/sync/errgroup"
)

// byLeader groups some partitions of a topic by the broker that leads them. A small batch
// costs mostly its requests, and kafka-go would make one for every partition.
func (l *Log) byLeader(ctx context.Context, topic string, partitions []int) ([][]int, error) {
	topics, err := l.describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	leaders, led := map[int]kafkago.Broker{}, map[kafkago.Broker][]int{}
	for _, partition := range topics[0].Partitions {
		leaders[partition.ID] = partition.Leader
	}
	for _, partition := range partitions {
		led[leaders[partition]] = append(led[leaders[partition]], partition)
	}
	return slices.Collect(maps.Values(led)), nil
}

// askLeaders sends each leader a request about its partitions. It returns the replies that came, and any failure.
func askLeaders[Reply protocol.Message](ctx context.Context, l *Log, topic string, partitions []int, request func(led []int) protocol.Message) (replies []Reply, err error) {
	groups, err := l.byLeader(ctx, topic, partitions)
	if err != nil {
		return nil, err
	}
	var asking errgroup.Group
	answers := make(chan Reply, len(groups))
	for _, led := range groups {
		asking.Go(func() error {
			reply, err := l.transport.RoundTrip(ctx, l.client.Addr, request(led))
			if err == nil {
				answers <- reply.(Reply)
			}
			return err
		})
	}
	err = asking.Wait()
	for range len(answers) {
		replies = append(replies, <-answers)
	}
	return replies, err
}

func errorOf(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}
