package realtime

import (
	"context"
	"sync"
)

// arrears is the tallies of a consumer's small batches that are not committed yet. One flush serves them all.
type arrears struct {
	*Writer
	mu    sync.Mutex
	tally Tally
}

// add is a flusher.
func (a *arrears) add(ctx context.Context, t *Tally) error {
	const small = 1 << 14
	if len(t.seen) > small {
		return a.Flush(ctx, t)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tally.absorb(t)
	return nil
}

// flush is for one goroutine.
func (a *arrears) flush(ctx context.Context) error {
	a.mu.Lock()
	owed := a.tally
	a.tally = Tally{}
	a.mu.Unlock()
	return a.Flush(ctx, &owed)
}
