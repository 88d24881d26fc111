package fair

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"shoal/storage"
)

// stalledLog holds whatever is routed to it.
type stalledLog struct {
	storage.Log
	mu      sync.Mutex
	waiting map[storage.Stream]int64
}

func (l *stalledLog) Pending(_ context.Context, stream storage.Stream, _ string) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting[stream], nil
}

// process returns how one more process sends events to the log.
func (l *stalledLog) process(t *testing.T) func(source string, events int) storage.Stream {
	router := Router{
		Limits:   Limits{SourceRate: 100, Backlog: 1 << 40},
		Backlogs: &Backlogs{Log: l, Background: func(work func(context.Context)) { go work(t.Context()) }},
	}
	return func(source string, events int) storage.Stream {
		queue, err := router.Route(t.Context(), source, events)
		require.NoError(t, err)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting[queue] += int64(events)
		return queue
	}
}

func TestFloodGoesWholeToOneQueueUntilItEbbs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := (&stalledLog{waiting: map[storage.Stream]int64{}}).process(t)
		for range 50 {
			require.Equal(t, storage.Live, send("a", 10), "at its rate")
			time.Sleep(100 * time.Millisecond)
		}
		queue := send("a", 101)
		require.True(t, queue.IsBulk())
		for range 50 {
			time.Sleep(100 * time.Millisecond)
			require.Equal(t, queue, send("a", 20))
			require.Equal(t, storage.Live, send("b", 1))
		}
		time.Sleep(2 * longestBurst)
		require.Equal(t, storage.Live, send("a", 20))
	})
}

func TestFourFloodsGetAQueueEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for round := range 200 {
			log, used := &stalledLog{waiting: map[storage.Stream]int64{}}, map[storage.Stream]bool{}
			send := log.process(t)
			for source := range handSize {
				if round%2 == 1 {
					send = log.process(t)
				}
				used[send(fmt.Sprint(round, "-", source), 1000)] = true
			}
			require.Len(t, used, handSize)
		}
	})
}

func TestSourcesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		router := Router{Limits: DefaultLimits}
		for i := range 5 * mostSources {
			router.overflows(fmt.Sprint(i), 1)
			time.Sleep(100 * time.Microsecond)
		}
		require.LessOrEqual(t, len(router.sources), mostSources+2)
	})
}

func TestAHighRateAllowsOnlyASmallBurst(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		router := Router{Limits: DefaultLimits}
		require.False(t, router.overflows("a", largestBurst))
		require.True(t, router.overflows("a", 1))
	})
}
