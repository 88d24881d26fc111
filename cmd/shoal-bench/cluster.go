package main

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"shoal/cmd/shoal-bench/peers/perevent"
	"shoal/cmd/shoal-bench/report"
	"shoal/cmd/shoal-bench/workload"
)

const perEvent = "A row read on every event"

func (b *bench) clusterBacklog(ctx context.Context) error {
	remote := slices.DeleteFunc(slices.Clone(b.on), func(name string) bool { return name == embedded })
	return b.measureOn(ctx, remote, "Backlog: Kafka to visible segments", func(t *trial, ctx context.Context, d deployment) error {
		var r race
		var sizes []size
		err := t.repeat(func() error {
			return t.withBacklog(ctx, d, func(s *store) (err error) {
				if sizes != nil {
					err = s.consume(ctx, &r, nil)
				} else if err = s.consume(ctx, &r, func(srv *server) error { return srv.flushArchive(ctx) }); err == nil {
					sizes, err = s.sizes(ctx)
				}
				if err != nil {
					return err
				}
				return t.runPerEvent(ctx, &r, s)
			})
		})
		if t.tabulate(&r); err != nil {
			return err
		}
		t.Note(shoalsClock)
		if r.ran(perEvent) {
			report.AtLeast(t.Section, "Rate, over the peer's", r.speedup(shoal, perEvent), 10, report.Ratio)
			t.Note("The peer's clock starts at its first record. It runs inside the benchmark's process, and keeps no archive.")
		}
		t.tabulateCPU(&r)
		return t.tabulateSizes(sizes)
	})
}

func (t *trial) runPerEvent(ctx context.Context, r *race, s *store) error {
	return t.peer(perEvent, func() error {
		peer, err := perevent.Open(ctx, s.Cluster, s.name, t.input)
		if err != nil {
			return err
		}
		before := s.CPU()
		result, err := peer.Run(ctx)
		l := lap{Usage: result.Usage, servers: s.CPU().Since(before)}
		if err = cmp.Or(err, peer.Close()); err != nil {
			return err
		}
		return r.add(perEvent, l, result.Memberships)
	})
}

func (t *trial) tabulateCPU(r *race) {
	table := t.Table(slices.Concat([]string{"CPU seconds a million events"}, r.runners)...)
	row := func(name string, cpu func(lap) time.Duration) {
		cells := []string{name}
		for _, runner := range r.runners {
			cells = append(cells, report.Number(1e6*report.Over(cpu(r.median(runner)).Seconds(), t.input.Events)))
		}
		table.Row(cells...)
	}
	row("Its own process", func(l lap) time.Duration { return l.CPU })
	for _, server := range slices.Sorted(maps.Keys(r.median(shoal).servers)) {
		row(server, func(l lap) time.Duration { return l.servers[server] })
	}
	t.Note("A server's CPU time is all that it used meanwhile, for any client. It leaves out the producer's writes, " +
		"and what comes after the events are visible: HBase's later flushes and compactions, and the archiving, which gives way to a backlog for up to a minute.")
}

// flushArchive runs the nightly job, which empties the log into the archive. It is given
// a day with no events to load, so that it writes no fact a second time.
func (s *server) flushArchive(ctx context.Context) error {
	progress("flushing the archive")
	day := workload.Now.AddDate(0, 0, -60).Format(time.DateOnly)
	_, err := s.Call(ctx, http.MethodPost, "/v1/nightly?from="+day+"&to="+day, nil)
	return err
}

// size is what some part of a store takes on its server.
type size struct {
	name  string
	bytes int64
}

// sizes measures a store that is not to be used again.
func (s *store) sizes(ctx context.Context) (sizes []size, err error) {
	topics, topicsErr := s.TopicBytes(s.name)
	for _, stream := range slices.Sorted(maps.Keys(topics)) {
		if topics[stream] > 0 {
			sizes = append(sizes, size{"Kafka: " + stream, topics[stream]})
		}
	}
	facts, factsErr := s.FactBytes(ctx, s.name)
	profiles, profilesErr := s.ProfileBytes(ctx, s.name)
	counts, countsErr := s.CountBytes(ctx, s.name)
	archive, archiveErr := s.ArchiveBytes(s.name)
	sizes = append(sizes, size{"Facts, flushed", facts}, size{"Profiles", profiles}, size{"Counts", counts}, size{"Archive", archive})
	return sizes, cmp.Or(topicsErr, factsErr, profilesErr, countsErr, archiveErr)
}

func (t *trial) tabulateSizes(sizes []size) error {
	users, err := t.input.Roster()
	if err != nil {
		return err
	}
	table := t.Table("Shoal's data, one replica", "Size", "Bytes an event", "Bytes a user")
	for _, s := range sizes {
		table.Row(s.name, report.Memory(s.bytes), report.Number(report.Over(s.bytes, t.input.Events)), report.Number(report.Over(s.bytes, users.Len())))
	}
	t.Note("%s users have an event. The producer does not compress. Profiles include the server's own overhead for each record.", report.Count(users.Len()))
	return nil
}
