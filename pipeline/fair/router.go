package fair

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"shoal/schemas"
	"shoal/storage"
)

// Limits are the settings of a Router.
type Limits struct {
	SourceRate int   // events a second that one source may put in the live lane
	Backlog    int64 // records that may wait in one queue
}

// DefaultLimits keep the live lane within what two cores fold at once, and a queue within a few minutes' work.
var DefaultLimits = Limits{SourceRate: 20_000, Backlog: 50_000_000}

const (
	// A source may run ahead of its rate by a second, and by no more events than are folded in a moment.
	longestBurst, largestBurst = time.Second, 2000
	// handSize is how many of the bulk queues a source may use. It needs only one that no other is filling.
	handSize = 4
	// tenure is how long a source keeps its queue before it looks for a better.
	tenure      = time.Second
	mostSources = 10_000
)

// Router chooses the queue for each source's events.
type Router struct {
	Limits
	Backlogs *Backlogs

	mu      sync.Mutex
	sources map[string]*source
	senders company
}

type source struct {
	empty  time.Time // when its bucket will have leaked dry
	queue  storage.Stream
	chosen time.Time
}

// Route returns the queue for some events of a source, or a refusal if that is full.
func (r *Router) Route(ctx context.Context, name string, events int) (storage.Stream, error) {
	if !r.overflows(name, events) {
		if r.full(storage.Live) {
			return "", fmt.Errorf("%d events are waiting to be folded: try again, and add segmenters or raise backlog_limit", r.Backlog)
		}
		return storage.Live, nil
	}
	queue, err := r.Queue(ctx, name)
	if err == nil && r.full(queue) {
		err = schemas.TooMany.Errorf("source %q is over source_rate, and %d events are waiting in its queue: slow down, or raise backlog_limit", name, r.Backlog)
	}
	return queue, err
}

func (r *Router) full(queue storage.Stream) bool { return r.Backlogs.Lately(queue) >= r.Backlog }

// AwaitRoom returns once a queue is under the limit.
func (r *Router) AwaitRoom(ctx context.Context, queue storage.Stream) error {
	for r.full(queue) && ctx.Err() == nil {
		time.Sleep(surveyInterval / 10)
	}
	return ctx.Err()
}

// overflows pours events into a source's leaky bucket. What overflows keeps it full, so a flood goes whole to
// the bulk lane: a part of it in the live lane would delay others, and fight the rest for the same profiles.
func (r *Router) overflows(name string, events int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, now := r.source(name), time.Now()
	level := max(s.empty.Sub(now), 0) + r.leakTime(events)
	s.empty = now.Add(min(level, r.burst()+time.Second))
	r.senders.note(name)
	return level > r.burst()
}

func (r *Router) leakTime(events int) time.Duration {
	return time.Duration(events) * time.Second / time.Duration(r.SourceRate)
}

func (r *Router) burst() time.Duration { return min(longestBurst, r.leakTime(largestBurst)) }

// Flooding reports whether a source's bucket is overflowing while another source is sending.
func (r *Router) Flooding(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sources[name]
	return s != nil && time.Until(s.empty) > r.burst() && r.senders.besides(name)
}

// source returns a source's state. Past mostSources at once, the rest are as one.
func (r *Router) source(name string) *source {
	if r.sources == nil {
		r.sources = map[string]*source{}
	}
	if r.sources[name] == nil && len(r.sources) >= mostSources {
		if others := r.sources[schemas.OtherSources]; others != nil && time.Since(others.chosen) < tenure {
			return others
		}
		maps.DeleteFunc(r.sources, func(_ string, s *source) bool { return time.Since(s.empty) > tenure })
		r.sources[schemas.OtherSources] = &source{chosen: time.Now()}
	}
	if r.sources[name] == nil {
		r.sources[name] = new(source)
	}
	return r.sources[name]
}

// Queue returns a source's queue in the bulk lane: of those in its hand, one that no other source is using.
func (r *Router) Queue(ctx context.Context, name string) (storage.Stream, error) {
	r.mu.Lock()
	held := *r.source(name)
	r.mu.Unlock()
	if held.queue != "" && time.Since(held.chosen) < tenure {
		return held.queue, nil
	}
	hand := handOf(name)
	waiting, err := r.Backlogs.Now(ctx, hand)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s, others := r.source(name), map[storage.Stream]int{}
	for _, other := range r.sources {
		if other != s && time.Since(other.chosen) < 3*tenure {
			others[other.queue]++
		}
	}
	if waiting[s.queue] > 0 {
		waiting[s.queue] = -1 // the backlog there is its own, and must not spread
	}
	s.queue = slices.MinFunc(hand, func(a, b storage.Stream) int { return cmp.Or(others[a]-others[b], cmp.Compare(waiting[a], waiting[b])) })
	s.chosen = time.Now()
	return s.queue, nil
}

// handOf deals a source its queues, the same in every process.
func handOf(source string) []storage.Stream {
	queues := slices.Clone(storage.BulkQueues)
	rand.New(rand.NewPCG(xxh3.HashString(source), 0)).Shuffle(len(queues), func(i, j int) { queues[i], queues[j] = queues[j], queues[i] })
	return queues[:handSize]
}
