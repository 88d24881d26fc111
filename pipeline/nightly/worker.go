package nightly

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal/pipeline/catalog"
	"shoal/pipeline/cores"
	"shoal/pipeline/monitor"
	"shoal/pipeline/realtime"
	"shoal/storage"
)

// Group is the consumer group of the processes that work on splits.
const Group = "jobs"

// turnTime is about how long a worker holds its splits before it stores their cursors and puts them back.
const turnTime = 2 * time.Second

// outcome is what came of a split's turn.
type outcome int

const (
	finished   outcome = iota
	unfinished         // it goes back into the log
	paused             // likewise, but it was not tried: it has just failed
)

// Work takes splits from the log until ctx ends, or the log or the catalog fails.
func (j *Jobs) Work(ctx context.Context) error { return j.work(ctx, nil) }

// work is Work. It signals on turned, if there is room, after each round of turns.
func (j *Jobs) work(ctx context.Context, turned chan<- struct{}) error {
	return j.Stores.Log.Consume(ctx, storage.Splits, Group, 1<<20, func(ctx context.Context, records []storage.Record) error {
		err := j.takeTurns(ctx, records)
		select {
		case turned <- struct{}{}:
		default:
		}
		return err
	})
}

func (j *Jobs) takeTurns(ctx context.Context, records []storage.Record) error {
	busy, err := j.giveWay(ctx)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	if group.SetLimit(cores.Count()); busy {
		group.SetLimit(max(1, cores.Count()/4))
	}
	var mu sync.Mutex
	var untouched []storage.Record
	outcomes := map[outcome][]storage.Record{}
	deadline, seen := j.Catalog.Wall().Add(turnTime), map[split]bool{}
	for _, record := range records {
		var s split
		if json.Unmarshal(record.Value, &s) != nil || seen[s] {
			continue
		}
		if seen[s] = true; j.Catalog.Wall().After(deadline) {
			untouched = append(untouched, s.record())
			continue
		}
		group.Go(func() error {
			cores.StandBack()
			result, err := j.turn(groupCtx, s, deadline)
			mu.Lock()
			defer mu.Unlock()
			outcomes[result] = append(outcomes[result], s.record())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(outcomes[paused]) == len(seen) { // or they would spin through the log
		if err := monitor.Sleep(ctx, turnTime/20); err != nil {
			return err
		}
	}
	return j.Stores.Log.Append(ctx, storage.Splits, slices.Concat(untouched, outcomes[unfinished], outcomes[paused]))
}

// giveWay waits a little for a backlog of live events to clear, and reports whether any are coming in.
func (j *Jobs) giveWay(ctx context.Context) (busy bool, err error) {
	const backlog = 50_000
	if j.Alone {
		return false, nil
	}
	for waited := time.Duration(0); waited < 2*turnTime; waited += turnTime / 10 {
		pending, err := j.pending(ctx)
		if err != nil || pending < backlog {
			return pending > 0 || j.Monitor.Busy(), err
		}
		if err := monitor.Sleep(ctx, turnTime/10); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (j *Jobs) pending(ctx context.Context) (total int64, err error) {
	for i := 0; i < len(j.Lanes) && err == nil; i++ {
		var pending int64
		pending, err = j.Stores.Log.Pending(ctx, j.Lanes[i], realtime.Group)
		total += pending
	}
	return total, err
}

// turn does a slice of a split.
func (j *Jobs) turn(ctx context.Context, s split, deadline time.Time) (outcome, error) {
	// In this order: a slice of a step that has ended must lose to its successor's progress.
	stored, err := catalog.Get[progress](ctx, j.Stores.Catalog, s.key())
	if err != nil {
		return unfinished, err
	}
	current, err := catalog.Get[step](ctx, j.Stores.Catalog, stepKey(s.Job))
	if stored.Value.Step != s.Step {
		stored.Value = progress{Step: s.Step}
	}
	switch {
	case err != nil || current.Value.ID != s.Step || stored.Value.Done || s.Index < 0 || s.Index >= current.Value.Splits:
		return finished, err
	case stored.Value.Failure.pausing(j.Catalog.Wall()):
		return paused, nil
	}
	work := slice{Jobs: j, split: s, step: current.Value, progress: stored.Value, document: stored, deadline: deadline, rested: time.Now()}
	if err := work.run(ctx); ctx.Err() != nil {
		return unfinished, ctx.Err()
	} else if err != nil {
		return unfinished, work.fail(ctx, fmt.Errorf("%s, split %d of %s: %w", s.Job, s.Index, s.Step, err))
	}
	// After a conflict the split goes back too: the winner may be a slice of an earlier step, or may die.
	work.Failure = failure{}
	work.document.Value = work.progress
	if err := work.document.Put(ctx, j.Stores.Catalog); err != nil {
		return unfinished, catalog.UnlessConflict(err)
	}
	if work.stored != nil {
		err = work.stored(ctx)
	}
	if work.Done {
		return finished, err
	}
	return unfinished, err
}
