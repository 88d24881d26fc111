package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"shoal/cmd/shoal-bench/load"
	"shoal/cmd/shoal-bench/report"
	"shoal/cmd/shoal-bench/servers"
)

const lookupTarget = 5 * time.Millisecond

func (b *bench) freshness(ctx context.Context) error {
	if b.nightly {
		return b.nightlyJob(ctx)
	}
	return b.measureOn(ctx, b.on, "Freshness", func(t *trial, ctx context.Context, d deployment) error {
		rate, err := t.eventRate(ctx, d)
		if err != nil {
			return err
		}
		target := 50 * time.Millisecond
		if d.Has(servers.Log) {
			target = 250 * time.Millisecond
		}
		return t.withTraffic(ctx, d, rate, func(s *store, f *traffic) error {
			seen, err := median(b, spell.p99, func() (spell, error) { return f.run(ctx, t.duration, nil) })
			if err != nil {
				return err
			}
			table := t.spellTable()
			seen.addTo(table, shoal)
			report.AtMost(t.Section, "Event to lookup, p99", seen.p99(), target, report.Time)
			report.AtMost(t.Section, "Lookup, p99", seen.lookups.p99(), lookupTarget, report.Time)
			return t.noteBareWrite(ctx, s, f)
		})
	})
}

// eventRate returns --rate, or else measures the peer that does the same work as Shoal.
func (t *trial) eventRate(ctx context.Context, d deployment) (int, error) {
	if t.rate > 0 {
		return t.rate, nil
	}
	var r race
	fallback, runPeer := 8000, func(s *store) error { return t.runPerEvent(ctx, &r, s) }
	var err error
	if !d.Has(servers.Log) {
		fallback, runPeer = 80_000, func(s *store) error { return t.runStreaming(ctx, &r, s, likeShoal) }
		d, err = t.cluster(servers.Log)
	}
	if err := t.peer("the peer that sets the rate", func() error {
		if err != nil {
			return err
		}
		return t.withBacklog(ctx, d, runPeer)
	}); err != nil {
		return 0, err
	}
	if len(r.runners) == 0 {
		t.Note("No peer set the rate, so it is a round number: give --rate for another.")
		return fallback, nil
	}
	t.Note("The rate is that of one run of a peer over the workload: %s.", r.runners[0])
	return int(t.rateOf(r.median(r.runners[0]).Usage)), nil
}

// withTraffic serves a store that holds the workload, ready for live events at a rate.
func (t *trial) withTraffic(ctx context.Context, d deployment, rate int, use func(*store, *traffic) error) error {
	return t.withLoadedStore(ctx, d, t.input, func(s *store) error {
		return s.withServer(ctx, func(srv *server) error {
			progress("sending %s events a second", report.Count(rate))
			f, err := t.newTraffic(ctx, srv, rate)
			if err != nil {
				return err
			}
			t.Note("The store holds the workload. For %s, %s more events a second go to POST /v1/events in a request every %s, beside %s lookups a second.",
				t.duration, report.Count(rate), sendInterval, report.Count(lookupRate))
			t.Note("Each time runs from when the call was due, so it includes any stall, and up to 1 ms of the timer's slack. "+
				"One event of each request is watched for, every %s; one that does not show counts as %s late or more.", pollInterval, grace)
			return use(s, f)
		})
	})
}

func (t *trial) spellTable() *report.Table {
	return t.Table("", "Event to lookup, p50", "p99", "Never seen", "Lookup, p50", "p99", "Failed", "CPU time", "Peak memory")
}

func (s spell) addTo(table *report.Table, name string) {
	table.Row(name, report.Time(s.freshness.Percentile(50)), report.Time(s.p99()), report.Count(s.unseen),
		report.Time(s.lookups.Percentile(50)), report.Time(s.lookups.p99()), report.Count(s.lookups.failed),
		report.Time(s.usage.CPU), report.Memory(s.usage.Peak))
}

// noteBareWrite times the least that any durable log must do with one request.
func (t *trial) noteBareWrite(ctx context.Context, s *store, f *traffic) error {
	const writes, largest = 1000, 900 << 10 // a broker takes records of up to a megabyte
	bodies, _, err := f.prepare(sendInterval)
	if err != nil {
		return err
	}
	body, how := bodies[0].events[:min(len(bodies[0].events), largest)], "appended to a file and synced"
	var latencies load.Latencies
	if s.Has(servers.Log) {
		how = "acknowledged by Kafka"
		latencies, err = s.BareAppends(ctx, s.name, body, writes, t.duration)
	} else {
		latencies, err = bareAppends(ctx, filepath.Join(s.folder, "bare"), body, writes, t.duration)
	}
	if err == nil {
		t.Table("A bare durable write, with no other load", "p50", "p99").
			Row(report.Count(len(body))+" bytes "+how, report.Time(latencies.Percentile(50)), report.Time(latencies.Percentile(99)))
	}
	return err
}

func bareAppends(ctx context.Context, path string, record []byte, count int, limit time.Duration) (load.Latencies, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	latencies, err := load.Flood(ctx, 1, count, limit, func(_, _ int) error {
		_, err := file.Write(record)
		return cmp.Or(err, file.Sync())
	})
	return latencies, cmp.Or(err, file.Close())
}
