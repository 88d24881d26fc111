package embedded

import (
	"context"
	"sync"

	"shoal/schemas"
	"shoal/storage"
)

// mostRecent bounds the facts that wait in memory.
const mostRecent = 8 << 20

// recent is the facts of small batches whose sync was left for later. Each batch by itself would
// take nearly a key for every fact, so they are written together: at that sync, or when somebody reads.
type recent struct {
	mu    sync.Mutex
	plain []byte // as in a chunk

	spilling sync.Mutex
	taken    []byte // from plain, and not yet written
}

// add returns the bytes that now wait.
func (r *recent) add(histories []schemas.History) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, history := range histories {
		r.plain = appendHistory(r.plain, history)
	}
	return len(r.plain)
}

// spill writes the recent facts to the database, with no sync.
func (f *Facts) spill(ctx context.Context) error {
	r := &f.recent
	r.spilling.Lock()
	defer r.spilling.Unlock()
	r.mu.Lock()
	if len(r.taken) == 0 {
		r.taken, r.plain = r.plain, r.taken
	} else { // the last spill failed
		r.taken, r.plain = append(r.taken, r.plain...), r.plain[:0]
	}
	r.mu.Unlock()
	if len(r.taken) == 0 {
		return nil
	}
	w := chunkWriters.Get().(*chunkWriter)
	defer chunkWriters.Put(w)
	err := addHistories(&w.order, r.taken)
	if err == nil {
		err = f.write(ctx, w.encode(len(r.taken)), 1, new(storage.Syncs))
	}
	if err == nil {
		r.taken = r.taken[:0]
	}
	return err
}

func (f *Facts) syncRecent() error {
	if err := f.spill(context.Background()); err != nil {
		return err
	}
	return f.syncThrough(f.unsynced.Load())
}
