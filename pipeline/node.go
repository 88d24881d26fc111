// Package pipeline joins the stages into a node: one process's share of Shoal, over any six stores.
package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"shoal/pipeline/archive"
	"shoal/pipeline/audience"
	"shoal/pipeline/catalog"
	"shoal/pipeline/consent"
	"shoal/pipeline/cores"
	"shoal/pipeline/fair"
	"shoal/pipeline/ingest"
	"shoal/pipeline/labelling"
	"shoal/pipeline/lookup"
	"shoal/pipeline/monitor"
	"shoal/pipeline/nightly"
	"shoal/pipeline/openrtb"
	"shoal/pipeline/realtime"
	"shoal/segmenter/enrich"
	"shoal/storage"
)

// Config is what a node is made from.
type Config struct {
	Stores  storage.Stores
	Catalog *catalog.Catalog
	Roles   Roles
	Logger  *slog.Logger

	// Serving is set for a server, and not for a command, which starts only the stages that its work needs.
	Serving bool
	// PrivateLog and PrivateCatalog say that no other process can reach that store.
	PrivateLog, PrivateCatalog bool

	KeepBots       bool
	Geography      *enrich.Geography
	NightlyHour    int
	IndexMemory    int
	LookupDeadline time.Duration
	Vendor         consent.Vendor
	OpenRTB        openrtb.Settings

	Limits       fair.Limits
	SourceTopics []string // the sources that have a topic of their own
	// Events are refused while FreeDisk, which is nil with no embedded store, gives less than DiskReserve.
	FreeDisk    func() (uint64, error)
	DiskReserve uint64
}

// Node is the stages of one process.
type Node struct {
	Config
	Gate     *ingest.Gate
	Writer   *realtime.Writer
	Jobs     *nightly.Jobs
	Index    *audience.Index
	Users    *lookup.Service
	Monitor  *monitor.Monitor
	Desk     *labelling.Desk
	Registry *prometheus.Registry

	router   *fair.Router
	consumer *realtime.Consumer
	archiver *archive.Archiver // nil with no archive
	running  context.Context
	stop     context.CancelFunc
	stages   sync.WaitGroup
	imports  atomic.Int64 // under way
}

// New makes a node. A server's stages start at once. Close it before its stores.
func New(cfg Config) *Node {
	n := &Node{Config: cfg, Registry: prometheus.NewRegistry()}
	n.running, n.stop = context.WithCancel(context.Background())
	settings := cfg.Catalog.Cached().Settings
	n.Monitor = monitor.New(n.Registry)
	n.Gate = &ingest.Gate{
		Retention: settings.Retention, Now: cfg.Catalog.Now, KeepBots: cfg.KeepBots, Geography: cfg.Geography,
		Vendor: cfg.Vendor, Erased: cfg.Catalog.Tombstones(),
	}
	n.Writer = &realtime.Writer{Stores: cfg.Stores, Catalog: cfg.Catalog}
	n.router = &fair.Router{Limits: cmp.Or(cfg.Limits, fair.DefaultLimits), Backlogs: &fair.Backlogs{
		Log: cfg.Stores.Log, Group: realtime.Group, Background: func(work func(context.Context)) { n.stages.Go(func() { work(n.running) }) },
	}}
	n.consumer = &realtime.Consumer{Writer: n.Writer, Gate: n.Gate, Monitor: n.Monitor}
	readable := cfg.Stores
	readable.Facts = cfg.Catalog.Unerased(cfg.Stores.Facts)
	n.Users = &lookup.Service{Stores: readable, Catalog: cfg.Catalog, Deadline: cfg.LookupDeadline}
	n.Index = &audience.Index{Stores: readable, Catalog: cfg.Catalog, Memory: cmp.Or(cfg.IndexMemory, audience.DefaultMemory)}
	n.Index.Start = sync.OnceFunc(func() { n.keep("audience index", n.Index.Run) })
	if cfg.Stores.Archive != nil {
		n.archiver = &archive.Archiver{
			Archive: archive.New(cfg.Stores.Archive, settings.Zone), Log: cfg.Stores.Log, Streams: n.consumed(), Logger: cfg.Logger, Ahead: realtime.Group,
			Decode: func(stream storage.Stream, records []storage.Record) ingest.Decoded {
				return n.Gate.DecodeRecords(stream, records, cfg.Catalog.Cached().Pinned())
			},
		}
	}
	n.Jobs = &nightly.Jobs{
		Writer: n.Writer, Gate: n.Gate, Monitor: n.Monitor, Logger: cfg.Logger, Archiver: n.archiver,
		Lanes: append(n.topics(), storage.Live), Hour: cfg.NightlyHour,
		Alone:     !cfg.Serving || cfg.PrivateLog && !cfg.Roles.Has(Segmenter),
		Importing: func() bool { return n.imports.Load() > 0 },
	}
	if cfg.PrivateLog {
		n.Jobs.Ranges = cores.Count()
	}
	n.Desk = n.newDesk()
	if cfg.Serving {
		n.serve()
	}
	return n
}

func (n *Node) keep(stage string, run func(context.Context) error) {
	n.stages.Go(func() { n.Monitor.Keep(n.running, n.Logger, stage, run) })
}

func (n *Node) serve() {
	n.registerGauges()
	if !n.PrivateCatalog {
		n.stages.Go(func() { n.Catalog.Watch(n.running) })
		if n.Roles.Has(Ingest, Segmenter) {
			n.keep("activity", func(ctx context.Context) error { return n.Monitor.Share(ctx, n.Stores.Catalog) })
		}
	}
	if n.Roles.Has(Segmenter) {
		for _, stream := range n.queues() {
			n.keep("segmenter of "+string(stream), func(ctx context.Context) error { return n.consumer.Run(ctx, stream) })
		}
		n.keep("jobs", n.Jobs.Work)
		n.keep("backfills", n.Jobs.DriveBackfills)
		n.keep("refolds", monitor.Every(realtime.RefoldInterval, n.mend))
	}
	if n.Roles.Has(Audience) {
		n.Index.Start()
		n.keep("audience clock", n.Index.Tick)
		n.runDesk()
	}
	if n.Roles.Has(Archiver) && n.archiver != nil {
		n.stages.Go(func() { n.archiver.Run(n.running) })
	}
	if n.Roles.Has(Scheduler) {
		n.keep("scheduler", n.Jobs.Schedule)
	}
}

// mend finishes the profiles that the write path has left behind.
func (n *Node) mend(ctx context.Context) error {
	if n.PrivateLog {
		if err := n.Writer.Recover(ctx); err != nil {
			return err
		}
	}
	return n.Writer.Refold(ctx)
}

// Ready reports whether the node can answer for all its roles.
func (n *Node) Ready() bool { return !n.Roles.Has(Audience) || n.Index.Ready() }

// Close stops the stages and waits for them.
func (n *Node) Close() {
	n.stop()
	n.stages.Wait()
}
