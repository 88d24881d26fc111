package storage

import (
	"context"
	"errors"
	"maps"
	"time"
)

// Afterwards is how a consumer's handler says that it has acted on a batch, but that some work must
// end before that is committed. The log runs it, in order, while the handler has the next batch.
type Afterwards func() error

func (Afterwards) Error() string { return "the batch has work left" }

// mostUncommitted is how far a handler may run ahead of its commits.
const mostUncommitted = 256

const restPerCommit, longestRest = 8, 50 * time.Millisecond

// Committer commits a consumer's batches for a driver, beside the handler.
type Committer struct {
	batches chan handled
	ended   chan struct{}
	failure error // of an Afterwards, or else of a commit
	ofWork  bool
}

type handled struct {
	rest  Afterwards
	moved Offsets
}

// NewCommitter starts one, which must be closed. After a failure it calls stop, and commits no more.
func NewCommitter(commit func(Offsets) error, stop context.CancelCauseFunc) *Committer {
	c := &Committer{batches: make(chan handled, mostUncommitted), ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		for batch := range c.batches {
			began := time.Now()
			if c.failure = c.finish(batch, commit); c.failure != nil {
				stop(c.failure)
				return
			}
			if len(c.batches) > 0 { // the handler is busy, and one commit costs little more for many batches
				time.Sleep(min(restPerCommit*time.Since(began), longestRest))
			}
		}
	}()
	return c
}

// finish makes one commit of a batch and those that wait behind it.
func (c *Committer) finish(first handled, commit func(Offsets) error) error {
	batches, moved := []handled{first}, Offsets{}
	for range len(c.batches) {
		batches = append(batches, <-c.batches)
	}
	for _, batch := range batches {
		if batch.rest != nil {
			if err := batch.rest(); err != nil {
				c.ofWork = true
				return err
			}
		}
		maps.Copy(moved, batch.moved)
	}
	return commit(moved)
}

// Take is given a handler's answer, and the position after the batches that it answers for, which it keeps.
// It returns that answer, unless it is nil or an Afterwards.
func (c *Committer) Take(answer error, moved Offsets) error {
	rest, later := errors.AsType[Afterwards](answer)
	if answer != nil && !later {
		return answer
	}
	select {
	case c.batches <- handled{rest, moved}:
		return nil
	case <-c.ended:
		return c.failure
	}
}

// Close waits for the commits. It returns what ended them early, and whether that was the handler's own work.
func (c *Committer) Close() (ofHandler bool, err error) {
	close(c.batches)
	<-c.ended
	return c.ofWork, c.failure
}
