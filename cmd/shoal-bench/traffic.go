package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal/cmd/shoal-bench/load"
	"shoal/cmd/shoal-bench/process"
	"shoal/cmd/shoal-bench/workload"
	"shoal/schemas"
)

const (
	sendInterval = 5 * time.Millisecond
	pollInterval = 2 * time.Millisecond
	lookupRate   = 5000
	senders      = 32
	bidders      = 16
	// grace is how long after the last call is due the stragglers are waited for.
	grace = 30 * time.Second
)

// traffic is live events for a loaded store. Each request ends with a probe: an event
// that puts one of the workload's users in the segment "probe" for the first time.
type traffic struct {
	*server
	input    workload.Workload
	users    workload.Roster
	rate     int
	round    int
	unprobed []int

	producers []load.Target // who take turns to send
	noBidders bool
}

// spell is what one stretch of traffic saw.
type spell struct {
	freshness load.Latencies
	unseen    int
	lookups   bids
	usage     process.Usage
}

func (s spell) p99() time.Duration { return s.freshness.Percentile(99) }

// newTraffic adds the probes' segment, and warms the server up.
func (t *trial) newTraffic(ctx context.Context, srv *server, rate int) (*traffic, error) {
	users, err := t.input.Roster()
	if err != nil {
		return nil, err
	}
	if _, err := srv.Call(ctx, http.MethodPut, "/v1/segments/probe?wait=true", []byte(`{"rule":"count(event = \"probe\", 1d) >= 1"}`)); err != nil {
		return nil, err
	}
	mostProbes := (2*t.runs + 1) * int(t.duration/sendInterval)
	f := &traffic{server: srv, input: t.input, users: users, rate: rate, unprobed: rand.Perm(max(t.input.Users, mostProbes)), producers: []load.Target{srv.Target}}
	_, err = f.run(ctx, time.Second, nil)
	return f, err
}

// prepare returns the bodies of a spell's requests, and the user that each probes.
func (f *traffic) prepare(duration time.Duration) (bodies []body, probed []string, err error) {
	const roomForEvent = 400
	requests, events := int(duration/sendInterval), int(float64(f.rate)*duration.Seconds())
	lines := bytes.NewBuffer(make([]byte, 0, events*roomForEvent))
	f.round++
	if err := f.input.WriteRecent(lines, events, f.round); err != nil {
		return nil, nil, err
	}
	for i := range requests {
		rest, size := lines.Bytes(), 0
		for range events*(i+1)/requests - events*i/requests {
			size += bytes.IndexByte(rest[size:], '\n') + 1
		}
		user := f.input.User(f.unprobed[i])
		bodies = append(bodies, body{lines.Next(size), fmt.Appendf(nil, `{"user":%q,"event":"probe"}`+"\n", user)})
		probed = append(probed, user)
	}
	f.unprobed = f.unprobed[requests:]
	runtime.GC() // or collecting the last spell's bodies would take cores from this one
	return bodies, probed, nil
}

// body is a request's events and then its probe.
type body struct{ events, probe []byte }

// run sends events and lookups on their schedules. If there is work to do beside them, it is stopped when they end.
func (f *traffic) run(ctx context.Context, duration time.Duration, beside func(context.Context) error) (s spell, err error) {
	bodies, probed, err := f.prepare(duration)
	if err != nil {
		return s, err
	}
	s.usage, err = f.during(func() error {
		return alongside(ctx, beside, func(ctx context.Context) error {
			sends := schedule(sendInterval, duration)
			ctx, cancel := context.WithDeadline(ctx, sends.Deadline().Add(grace))
			defer cancel()
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return f.send(ctx, sends, bodies) })
			group.Go(func() (err error) {
				if !f.noBidders {
					s.lookups, err = f.bid(ctx, f.users, duration)
				}
				return err
			})
			group.Go(func() error {
				return f.With(ctx, 1, func(conns []*load.Conn) (err error) {
					s.freshness, s.unseen, err = watch(conns[0], sends, probed)
					return err
				})
			})
			return group.Wait()
		})
	})
	if err != nil {
		return s, err
	}
	return s, f.drain(ctx)
}

// schedule starts a moment from now, so that connections are open when the first call is due.
func schedule(interval, duration time.Duration) load.Schedule {
	return load.Schedule{Start: time.Now().Add(100 * time.Millisecond), Interval: interval, Count: int(duration / interval), Grace: grace}
}

// alongside runs some work with other work, if there is any, beside it for no longer than it lasts.
func alongside(ctx context.Context, other, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	defer stop()
	if other != nil {
		group.Go(func() error {
			if err := other(working); working.Err() == nil {
				return err
			}
			return nil
		})
	}
	group.Go(func() error {
		defer stop()
		return work(ctx)
	})
	return group.Wait()
}

func (f *traffic) send(ctx context.Context, sends load.Schedule, bodies []body) (err error) {
	conns := make([]*load.Conn, senders)
	for i := range conns {
		if conns[i], err = f.producers[i%len(f.producers)].Dial(ctx); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, conns[i].Close()) }()
	}
	_, err = sends.Run(ctx, senders, func(worker, i int) error {
		b := bodies[i]
		_, err := conns[worker].Stream(http.MethodPost, "/v1/events", &net.Buffers{b.events, b.probe}, int64(len(b.events)+len(b.probe)))
		return err
	})
	return err
}

// watch returns the time from each probe's scheduled send until a lookup showed it.
// One that never shows counts as showing at the schedule's deadline.
func watch(conn *load.Conn, sends load.Schedule, probed []string) (latencies load.Latencies, unseen int, err error) {
	const mostAsked = 100
	var waiting []int
	for next := 0; next < len(probed) || len(waiting) > 0; time.Sleep(pollInterval) {
		for ; next < len(probed) && time.Now().After(sends.Due(next)); next++ {
			waiting = append(waiting, next)
		}
		if time.Now().After(sends.Deadline()) {
			break
		}
		var asked []string
		for _, i := range waiting[:min(len(waiting), mostAsked)] {
			asked = append(asked, probed[i])
		}
		shown, err := showingProbe(conn, asked)
		if err != nil {
			return nil, 0, err
		}
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			if shown[probed[i]] {
				latencies = append(latencies, time.Since(sends.Due(i)))
			}
			return shown[probed[i]]
		})
	}
	for _, i := range waiting {
		latencies = append(latencies, sends.Deadline().Sub(sends.Due(i)))
	}
	return latencies, len(waiting), nil
}

func showingProbe(conn *load.Conn, users []string) (map[string]bool, error) {
	if len(users) == 0 {
		return nil, nil
	}
	reply, err := conn.Send(http.MethodPost, "/v1/lookup?segments=probe", lookupBody(users))
	if unavailable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found struct{ Users []schemas.UserSegments }
	err = json.Unmarshal(reply, &found)
	shown := map[string]bool{}
	for _, user := range found.Users {
		shown[user.User] = len(user.Segments) > 0
	}
	return shown, err
}

// bids is how lookups on a fixed schedule fared.
type bids struct {
	load.Latencies
	failed int64
}

func (b bids) p99() time.Duration { return b.Percentile(99) }

// bid looks up random users at lookupRate.
func (s *server) bid(ctx context.Context, users workload.Roster, duration time.Duration) (b bids, err error) {
	var failed atomic.Int64
	err = s.With(ctx, bidders, func(conns []*load.Conn) (err error) {
		b.Latencies, err = schedule(time.Second/lookupRate, duration).Run(ctx, bidders, func(worker, _ int) error {
			_, err := conns[worker].Get(lookupPath(users.Random()))
			if unavailable(err) {
				failed.Add(1)
				return nil
			}
			return err
		})
		return err
	})
	b.failed = failed.Load()
	return b, err
}
