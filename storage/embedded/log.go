package embedded

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"shoal/storage"
)

// Log implements storage.Log. A stream has one partition, so a group's members take turns.
type Log struct {
	*database
	readers map[storage.Stream][]string
	mu      sync.Mutex
	streams map[storage.Stream]*stream
}

// OpenLog opens or makes the store. A stream's records are kept on disk until each of its readers,
// which are groups, has committed them. A stream with no readers keeps its newest records in memory.
func OpenLog(opts Options, readers map[storage.Stream][]string) (*Log, error) {
	d, err := open(opts, "log", func(o *pebble.Options) {
		o.MemTableSize = 32 << 20                                                                     // most records are committed and deleted before a flush
		o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression } // entries come compressed
		o.L0CompactionThreshold, o.LBaseMaxBytes = 32, 4<<30
	})
	if err != nil {
		return nil, err
	}
	return &Log{database: d, readers: readers, streams: map[storage.Stream]*stream{}}, nil
}

func (l *Log) stream(name storage.Stream) (s *stream, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s = l.streams[name]; s == nil {
		if s, err = openStream(l.database, name, l.readers[name]); err == nil {
			l.streams[name] = s
		}
	}
	return s, err
}

func (l *Log) group(name storage.Stream, groupName string) (*stream, *group, error) {
	s, err := l.stream(name)
	if err != nil {
		return nil, nil, err
	}
	g, err := s.group(groupName)
	return s, g, err
}

// Append implements storage.Log.
func (l *Log) Append(_ context.Context, name storage.Stream, records []storage.Record) error {
	s, err := l.stream(name)
	if err != nil || len(records) == 0 {
		return err
	}
	return s.append(records)
}

// Consume implements storage.Log.
func (l *Log) Consume(ctx context.Context, name storage.Stream, groupName string, maxBytes int, handle func(context.Context, []storage.Record) error) error {
	s, g, err := l.group(name, groupName)
	if err != nil {
		return err
	}
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	committer := storage.NewCommitter(func(moved storage.Offsets) error { return s.commit(g, moved[0]) }, stop)
	r := reader{stream: s, next: g.committed.get()}
	for holding := false; err == nil; {
		var records []storage.Record
		if !holding || r.next < s.end.get() {
			if records, err = r.read(reading, maxBytes); err != nil {
				break
			}
		}
		err = committer.Take(handle(ctx, records), storage.Offsets{0: r.next})
		if holding = errors.Is(err, storage.ErrHold); holding {
			err = nil
		}
	}
	_, failure := committer.Close()
	return cmp.Or(failure, err)
}

// Pending implements storage.Log.
func (l *Log) Pending(_ context.Context, name storage.Stream, groupName string) (int64, error) {
	s, g, err := l.group(name, groupName)
	if err != nil {
		return 0, err
	}
	committed := g.committed.get()
	return s.end.get() - committed, nil
}

// Await implements storage.Log.
func (l *Log) Await(ctx context.Context, name storage.Stream, groupName string) error {
	s, g, err := l.group(name, groupName)
	if err != nil {
		return err
	}
	return g.committed.await(ctx, s.end.get())
}

// Ends implements storage.Log.
func (l *Log) Ends(_ context.Context, name storage.Stream) (storage.Offsets, error) {
	s, err := l.stream(name)
	if err != nil {
		return nil, err
	}
	return storage.Offsets{0: s.end.get()}, nil
}

// Follow implements storage.Log.
func (l *Log) Follow(ctx context.Context, name storage.Stream, from storage.Offsets, handle func([]storage.Record, storage.Offsets) error) error {
	const batchBytes = 1 << 20
	s, err := l.stream(name)
	for r := (reader{stream: s, next: from[0]}); err == nil; {
		var records []storage.Record
		if records, err = r.read(ctx, batchBytes); err == nil {
			err = handle(records, storage.Offsets{0: r.next})
		}
	}
	return err
}
