package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"shoal/cmd/shoal-bench/load"
	"shoal/cmd/shoal-bench/report"
	"shoal/cmd/shoal-bench/workload"
	"shoal/schemas"
)

var audienceSize = workload.Params{Events: 20_000_000, Users: 10_000_000, Even: true}

// question is a kind of query that analysts ask.
type question struct {
	name       string
	path       func() string
	most       int // calls
	percentile float64
	target     time.Duration
}

func (b *bench) audience(ctx context.Context) error {
	return b.measure(ctx, "Audiences", audienceSize, func(t *trial, ctx context.Context) error {
		var empty footprint
		if err := t.withStore(ctx, deployment{}, definitionsOf(t.input), func(s *store) error {
			return s.withServer(ctx, func(srv *server) (err error) {
				empty, err = srv.footprint(ctx)
				return err
			})
		}); err != nil {
			return err
		}
		return t.withLoadedStore(ctx, deployment{}, t.input, func(s *store) error {
			progress("shoal serve")
			return s.withServer(ctx, func(srv *server) error {
				if err := t.describeIndex(ctx, srv, empty); err != nil {
					return err
				}
				return t.analyse(ctx, srv)
			})
		})
	})
}

// footprint is a server's memory after a garbage collection.
type footprint struct{ liveHeap, resident, estimate, users float64 }

// footprint reads /metrics until a whole collection has passed. Reading it makes the garbage
// that brings one on, and failing that Go collects every two minutes.
func (s *server) footprint(ctx context.Context) (footprint, error) {
	const cycles = "go_gc_duration_seconds_count"
	first, err := s.metrics(ctx)
	if err != nil {
		return footprint{}, err
	}
	var m map[string]float64
	err = load.Await(ctx, 6*time.Minute, func() (collected bool, err error) {
		for i := 0; i < 100 && !collected && err == nil; i++ {
			m, err = s.metrics(ctx)
			collected = m[cycles] >= first[cycles]+2 // the first may have been under way
		}
		return collected, err
	})
	// The bytes allocated include garbage that is not swept yet. The collector's next goal is the live heap and a percentage.
	live := cmp.Or(m["go_gc_heap_live_bytes"], m["go_memstats_next_gc_bytes"]/(1+m["go_gc_gogc_percent"]/100))
	return footprint{live, m["process_resident_memory_bytes"], m["shoal_index_bytes"], m["shoal_index_users"]}, err
}

func (t *trial) describeIndex(ctx context.Context, srv *server, empty footprint) error {
	start := srv.Usage()
	t.Table("", "Time", "CPU time", "Peak memory").Row("From `serve` until /readyz", report.Time(start.Wall), report.Time(start.CPU), report.Memory(start.Peak))
	full, err := srv.footprint(ctx)
	if err != nil {
		return err
	}
	table := t.Table("The index of "+report.Number(full.users)+" users", "Size", "Bytes a user")
	row := func(name string, bytes float64) float64 {
		table.Row(name, report.Memory(int64(bytes)), report.Number(bytes/full.users))
		return bytes / full.users
	}
	row("Its own estimate", full.estimate)
	live := row("The live heap", full.liveHeap-empty.liveHeap)
	row("Resident memory", full.resident-empty.resident)
	report.AtMost(t.Section, "Bytes a user, of the live heap", live, 100, report.Number)
	t.Note("The heap and resident memory are over those of a server with the same segments and no users. The embedded stores' caches count, but for the profile cache's fixed 256 MiB, which is in both servers' heaps.")
	return nil
}

func (t *trial) questions(largest string) []question {
	return []question{
		{"A ten-term expression", func() string { return ask("reach", t.tenTerms()) }, 5000, 99, 5 * time.Millisecond},
		{"A draft rule", func() string {
			return ask("reach", fmt.Sprintf(`count(topic = "topic-%d", 30d) >= 1 and count(device = "mobile", 14d) >= 1`, rand.IntN(100)))
		}, 10, 50, time.Second},
		{"Affinity of the largest segment", func() string { return ask("affinity", largest) }, 10, 50, time.Second},
	}
}

func (t *trial) tenTerms() string {
	expression := "(? or ? or ? or ? or ?) and not (? and ?) and (? or ? or not ?)"
	for strings.Contains(expression, "?") {
		expression = strings.Replace(expression, "?", fmt.Sprint("s", rand.IntN(t.input.Segments)), 1)
	}
	return expression
}

func ask(call, expression string) string { return "/v1/" + call + "?q=" + url.QueryEscape(expression) }

func (t *trial) analyse(ctx context.Context, srv *server) error {
	var list schemas.SegmentList
	if err := srv.getJSON(ctx, "/v1/segments", &list); err != nil {
		return err
	}
	var memberships int64
	for _, segment := range list.Segments {
		memberships += segment.Users
	}
	largest := slices.MaxFunc(list.Segments, func(a, b schemas.SegmentInfo) int { return cmp.Compare(a.Users, b.Users) })
	t.Note("There are %s memberships, and the largest segment has %s.", report.Count(memberships), report.Count(largest.Users))

	questions, table := t.questions(largest.ID), t.Table("Through HTTP, one at a time", "Calls", "p50", "p99", "The last answer")
	for _, q := range questions {
		progress("%s", q.name)
		figure := func(l load.Latencies) time.Duration { return l.Percentile(q.percentile) }
		var last schemas.Size
		latencies, err := median(t.bench, figure, func() (latencies load.Latencies, err error) {
			latencies, last, err = srv.pose(ctx, q, t.duration)
			return latencies, err
		})
		if err != nil {
			return err
		}
		answer := report.Count(last.Users) + ", exact"
		if !last.Exact {
			answer = fmt.Sprintf("%s to %s, from a sample", report.Count(last.Low), report.Count(last.High))
		}
		table.Row(q.name, report.Count(len(latencies)), report.Time(latencies.Percentile(50)), report.Time(latencies.Percentile(99)), answer)
		report.AtMost(t.Section, fmt.Sprintf("%s, p%v", q.name, q.percentile), figure(latencies), q.target, report.Time)
	}
	return t.bidAmongAnalysts(ctx, srv, questions)
}

// pose asks a question again and again, and returns the size of the audience in the last answer.
func (s *server) pose(ctx context.Context, q question, limit time.Duration) (latencies load.Latencies, size schemas.Size, err error) {
	var reply []byte
	if err := s.With(ctx, 1, func(conns []*load.Conn) (err error) {
		latencies, err = load.Flood(ctx, 1, q.most, limit, func(_, _ int) (err error) {
			reply, err = conns[0].Get(q.path())
			return err
		})
		return err
	}); err != nil {
		return nil, size, err
	}
	var either struct {
		schemas.Size
		Audience schemas.Size
	}
	err = json.Unmarshal(reply, &either)
	return latencies, cmp.Or(either.Size, either.Audience), err
}

func (t *trial) bidAmongAnalysts(ctx context.Context, srv *server, questions []question) error {
	const analysts, mostQuestions = 2, 1_000_000
	users, err := t.input.Roster()
	if err != nil {
		return err
	}
	query := func(ctx context.Context) error {
		return srv.With(ctx, analysts, func(conns []*load.Conn) error {
			_, err := load.Flood(ctx, analysts, mostQuestions, t.duration+grace, func(worker, i int) error {
				_, err := conns[worker].Get(questions[i%len(questions)].path())
				return err
			})
			return err
		})
	}
	table := t.Table(report.Count(lookupRate)+" lookups a second, on a fixed schedule", "p50", "p99")
	row := func(name string, beside func(context.Context) error) (bids, error) {
		progress("lookups: %s", name)
		b, err := median(t.bench, bids.p99, func() (b bids, err error) {
			err = alongside(ctx, beside, func(ctx context.Context) (err error) {
				b, err = srv.bid(ctx, users, t.duration)
				return err
			})
			return b, err
		})
		table.Row(name, report.Time(b.Percentile(50)), report.Time(b.p99()))
		return b, err
	}
	if _, err := row("Alone", nil); err != nil {
		return err
	}
	crowded, err := row(fmt.Sprintf("While %d analysts ask each question in turn, with no pause", analysts), query)
	if err == nil {
		report.AtMost(t.Section, "Lookups while analysts query, p99", crowded.p99(), lookupTarget, report.Time)
	}
	return err
}
