package kafka

import (
	"context"
	"errors"
	"maps"
	"sync"

	"shoal/storage"
)

// Consume rides out passing failures, and logs records that retention removed unread. A rebalance
// waits up to a minute for the batch in hand, whose context it does not cancel. The memory in use
// is about twice maxBytes: one batch being handled, and the next being fetched.
func (l *Log) Consume(ctx context.Context, stream storage.Stream, group string, maxBytes int, handle func(context.Context, []storage.Record) error) error {
	m := &member{log: l, topic: l.topic(stream), group: l.group(stream, group)}
	defer m.leave(context.WithoutCancel(ctx))
	for {
		ofHandler, err := m.serve(ctx, maxBytes, func(batch []storage.Record) error { return handle(ctx, batch) })
		if ofHandler {
			return err
		}
		if isRebalance(err) || errors.Is(err, errRepartitioned) {
			continue
		}
		if err := l.rideOut(ctx, err); err != nil {
			return err
		}
	}
}

// serve joins the group and reads the member's share for one generation. It returns what ended that, and whether it was the handler.
func (m *member) serve(ctx context.Context, maxBytes int, handle func([]storage.Record) error) (ofHandler bool, err error) {
	share, total, err := m.join(ctx)
	if err != nil {
		return false, err
	}
	generation, endGeneration := context.WithCancelCause(ctx)
	defer endGeneration(nil)

	// Heartbeats and commits outlast both ctx and the generation, so that a batch
	// in hand at a shutdown or a rebalance is not done twice.
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	heartbeats.Go(func() { m.keepAlive(serving, endGeneration) })

	from, err := m.resume(ctx, share)
	if err != nil {
		return false, err
	}
	r := reader{log: m.log, topic: m.topic, partitions: total, maxBytes: maxBytes, onGap: m.reportGap}
	committer := storage.NewCommitter(func(moved storage.Offsets) error {
		err := m.commit(serving, moved)
		if err != nil {
			m.log.logger.Warn("a batch was not committed, and will come again", "group", m.group, "error", err)
		}
		return err
	}, endGeneration)
	held := storage.Offsets{}
	err = r.read(generation, from, func(batch []storage.Record, moved storage.Offsets) (answer error) {
		if len(batch) > 0 || len(held) > 0 {
			answer = handle(batch)
		}
		if maps.Copy(held, moved); errors.Is(answer, storage.ErrHold) {
			return answer
		}
		moved, held = held, storage.Offsets{}
		err := committer.Take(answer, moved)
		ofHandler = err != nil && errors.Is(err, answer)
		return err
	})
	if ofWork, failure := committer.Close(); failure != nil && !ofHandler {
		return ofWork, failure
	}
	return ofHandler, err
}

// resume returns where to start in each partition of a share.
func (m *member) resume(ctx context.Context, share []int) (storage.Offsets, error) {
	committed, err := m.log.committed(ctx, m.topic, m.group)
	if err != nil {
		return nil, err
	}
	from := storage.Offsets{}
	for _, partition := range share {
		from[partition] = oldest
		if offset, ok := committed[partition]; ok {
			from[partition] = offset
		}
	}
	return from, nil
}

func (m *member) reportGap(g gap) error {
	logger := m.log.logger.With("topic", m.topic, "partition", g.partition, "group", m.group, "offset", g.offset)
	if g.offset < g.first {
		logger.Error("Kafka removed records before they were read: raise the topic's retention, or add consumers", "lost", g.first-g.offset)
	} else {
		logger.Error("the partition ends before the group's position, so Kafka lost records: reading it again from the start", "end", g.end)
	}
	return nil
}
