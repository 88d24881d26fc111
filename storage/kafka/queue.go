package kafka

import (
	"context"
	"sync"
	"time"

	"shoal/storage"
)

const (
	// minWeight stands for what a record costs apart from its bytes, so that tiny ones are bounded too.
	minWeight = 64
	// maxFillTime is how long a batch waits for the rest of a backlog, should a broker be slow.
	maxFillTime = 2 * time.Second
)

func weight(record *storage.Record) int {
	return max(len(record.Key)+len(record.Value), minWeight)
}

// run is a stretch of one partition. It has no records if it only moves the position.
type run struct {
	partition int
	buffer    *buffer
	records   []storage.Record // those not yet taken
	next      int64
	behind    bool // more is waiting after it
}

// queue gathers what the fetchers bring into batches.
// It holds at most its limit and one fetch from each.
type queue struct {
	limit int

	mu      sync.Mutex
	changed sync.Cond
	runs    []run
	weight  int
	behind  map[int]bool // the partitions in which more may be waiting

	// The last batch, and the buffers that nothing else uses.
	batch []storage.Record
	spent []*buffer
}

func newQueue(limit int, from storage.Offsets) *queue {
	q := &queue{limit: max(limit, 1), behind: map[int]bool{}}
	q.changed.L = &q.mu
	for partition := range from {
		q.behind[partition] = true
	}
	return q
}

func (q *queue) put(runs ...run) {
	added := 0
	for _, r := range runs {
		for i := range r.records {
			added += weight(&r.records[i])
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.runs, q.weight = append(q.runs, runs...), q.weight+added
	for _, r := range runs {
		if q.behind[r.partition] = true; !r.behind {
			delete(q.behind, r.partition)
		}
	}
	q.changed.Broadcast()
}

// idle says that batches need not wait for some partitions.
func (q *queue) idle(partitions ...int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, partition := range partitions {
		delete(q.behind, partition)
	}
	q.changed.Broadcast()
}

// awaitRoom reports whether there was room for another fetch before ctx ended.
func (q *queue) awaitRoom(ctx context.Context) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.await(ctx, func() bool { return q.weight < q.limit })
	return ctx.Err() == nil
}

// take returns the next batch, and the position after it in the partitions that moved.
// It waits for more only while there is known to be more, and for a first record only if patient.
// The batch before is no longer valid.
func (q *queue) take(ctx context.Context, patient bool) ([]storage.Record, storage.Offsets, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, spent := range q.spent {
		spent.release()
	}
	clear(q.batch)
	q.batch, q.spent = q.batch[:0], nil
	q.await(ctx, func() bool { return len(q.runs) > 0 || !patient })
	filling, cancel := context.WithTimeout(ctx, maxFillTime)
	defer cancel()
	q.await(filling, func() bool { return q.weight >= q.limit || len(q.behind) == 0 })
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	batch, moved := q.cut()
	q.changed.Broadcast()
	return batch, moved, nil
}

// cut removes records until they reach the limit.
func (q *queue) cut() ([]storage.Record, storage.Offsets) {
	moved, taken := storage.Offsets{}, 0
	for len(q.runs) > 0 && taken < q.limit {
		r, count := &q.runs[0], 0
		for ; count < len(r.records) && taken < q.limit; count++ {
			taken += weight(&r.records[count])
		}
		q.batch = append(q.batch, r.records[:count]...)
		if r.records = r.records[count:]; len(r.records) > 0 {
			moved[r.partition] = r.records[0].Offset
			break
		}
		moved[r.partition], q.spent = r.next, append(q.spent, r.buffer)
		*r = run{} // The slice's array would keep the records alive.
		q.runs = q.runs[1:]
	}
	q.weight -= taken
	return q.batch, moved
}

// await returns once ready or ctx has ended. The caller holds the lock.
func (q *queue) await(ctx context.Context, ready func() bool) {
	stop := context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.changed.Broadcast()
	})
	defer stop()
	for !ready() && ctx.Err() == nil {
		q.changed.Wait()
	}
}
