package storage

import (
	"context"
	"sync"
)

// Syncs is what stores have left to do to make some writes durable.
type Syncs struct {
	mu   sync.Mutex
	owed []func() error
}

type syncsKey struct{}

// SyncLater lets Facts.Append, Profiles.Swap and Counts.Add return, under the context, as soon as readers
// see their writes. It is for a caller whose log would have it repeat them. With nil, they sync first again.
func SyncLater(ctx context.Context, syncs *Syncs) context.Context {
	return context.WithValue(ctx, syncsKey{}, syncs)
}

// SyncsOf returns where a driver may leave a sync, or nil.
func SyncsOf(ctx context.Context) *Syncs {
	syncs, _ := ctx.Value(syncsKey{}).(*Syncs)
	return syncs
}

// Owe leaves a sync for Wait.
func (s *Syncs) Owe(sync func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owed = append(s.owed, sync)
}

// Wait makes durable the writes that have returned.
func (s *Syncs) Wait() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; i < len(s.owed) && err == nil; i++ {
		err = s.owed[i]()
	}
	return err
}
