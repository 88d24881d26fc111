package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"shoal/pipeline"
	"shoal/pipeline/backup"
	"shoal/pipeline/catalog"
	"shoal/pipeline/cores"
	"shoal/schemas"
	"shoal/storage"
	"shoal/storage/embedded"
)

// instance is Shoal running in this process.
type instance struct {
	node    *pipeline.Node
	drivers *drivers
	lock    *flock.Flock // nil if no store is embedded
	claim   *claim       // nil if no store is shared

	preloading sync.WaitGroup
}

// servedError says that a server holds the data folder.
type servedError struct{ dir, url string }

func (e servedError) Error() string {
	return fmt.Sprintf("the server at %s is running on %s, and embedded stores serve one process: to run several, put every store on a server", e.url, e.dir)
}

// pin returns the instant that --now gives, or zero.
func (a *app) pin() (int64, error) {
	if a.now == "" {
		return 0, nil
	}
	if day, err := schemas.ParseDay(a.now); err == nil {
		return int64(day) * schemas.DayMillis, nil
	}
	instant, err := schemas.ParseTime(a.now)
	if err != nil {
		return 0, usageError{fmt.Errorf("--now: %w", err)}
	}
	return instant, nil
}

// checkMix refuses to run some of the roles when the processes with the others could not reach a store.
func checkMix(s *settings, roles pipeline.Roles) error {
	private := slices.DeleteFunc(roles.Stores(), func(store string) bool { return !s.embedded(store) })
	if len(roles) == len(pipeline.AllRoles) || len(private) == 0 || !slices.ContainsFunc(pipeline.AllStores, s.remote) {
		return nil
	}
	return fmt.Errorf("with --roles %s the other roles run elsewhere, and could not reach the embedded %s: give each a URL in the settings, or run every role in this process",
		strings.Join(roles.Names(), ","), strings.Join(private, ", "))
}

// prepare locks the data folder if one of the stores is in it. A command locks it if any store is, needed
// or not, so that it finds the server that runs there.
func (a *app) prepare(ctx context.Context, s *settings, stores []string, serving bool) (*instance, error) {
	dir := a.dataDir()
	in := &instance{drivers: &drivers{
		settings: s, remote: storage.Options{Name: s.name, Logger: a.log}, local: embedded.Options{Dir: string(dir), Logger: a.log, Serving: serving, StandBack: cores.StandBack},
		// A command that was given no settings must not let the log drop what an archiver has yet to copy.
		readers: pipeline.Readers(!serving || s.urls[pipeline.ArchiveStore] != ""),
	}}
	if !serving {
		stores = pipeline.AllStores
	}
	if !slices.ContainsFunc(stores, s.embedded) {
		return in, nil
	}
	lock, server, err := dir.acquire(ctx, func() { a.say("Waiting for another command to finish with %s.", dir) })
	if in.lock = lock; server != "" {
		err = servedError{string(dir), server}
	}
	return in, err
}

// open opens the stores that the roles need, and makes a node of them.
func (a *app) open(ctx context.Context, s *settings, n need, serving bool) (_ *instance, err error) {
	pin, err := a.pin()
	if err != nil {
		return nil, err
	}
	roles, stores := n.roles, n.roles.Stores()
	in, err := a.prepare(ctx, s, stores, serving)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, in.close())
		}
	}()
	d := in.drivers
	first := firstStores(s, stores)
	if err := d.open(ctx, first...); err != nil {
		return nil, err
	}
	if in.claim, err = a.checkClaim(ctx, in); err != nil {
		return nil, err
	}
	// A remote table is made with the retention, or with none under a pin, so that cannot change afterwards.
	rules, err := a.openCatalog(ctx, d, pin, serving || slices.Contains(stores, pipeline.FactsStore) && s.remote(pipeline.FactsStore))
	if err != nil {
		return nil, err
	}
	if n.preload != nil {
		in.preloading.Go(func() { n.preload(ctx, rules.Cached()) })
	}
	d.remote.Retention = ttlOf(rules.Cached())
	if err := d.open(ctx, slices.DeleteFunc(stores, func(store string) bool { return slices.Contains(first, store) })...); err != nil {
		return nil, err
	}
	if serving && in.claim != nil {
		if err := in.claim.take(ctx); err != nil {
			return nil, err
		}
	}
	cfg := pipeline.Config{
		Stores: d.stores, Catalog: rules, Roles: roles, Logger: a.log, Serving: serving,
		PrivateLog: s.embedded(pipeline.LogStore), PrivateCatalog: s.embedded(pipeline.CatalogStore),
		KeepBots: s.keepBots, Geography: s.geography, NightlyHour: s.nightlyHour, IndexMemory: s.indexMemory,
		Vendor: s.vendor, OpenRTB: s.openRTB,
	}
	cfg.Limits, cfg.SourceTopics, cfg.DiskReserve = s.limits, s.sourceTopics, s.diskReserve
	if slices.ContainsFunc(roles.Stores(), s.embedded) {
		cfg.FreeDisk = d.local.FreeDisk
	}
	if serving && s.remote(pipeline.ProfilesStore) {
		cfg.LookupDeadline = s.lookupDeadline
	}
	in.node = pipeline.New(cfg)
	return in, nil
}

// firstStores returns the stores to open before the claim is checked: a process that
// it refuses must not have moved the clock or made a table.
func firstStores(s *settings, stores []string) []string {
	switch {
	case !slices.ContainsFunc(pipeline.AllStores, s.remote): // there is no claim, and side by side they open sooner
		return slices.Clone(stores)
	case s.embedded(pipeline.CatalogStore) && s.remote(pipeline.LogStore) && slices.Contains(stores, pipeline.LogStore):
		return []string{pipeline.CatalogStore, pipeline.LogStore}
	}
	return []string{pipeline.CatalogStore}
}

func (a *app) openCatalog(ctx context.Context, d *drivers, pin int64, settle bool) (*catalog.Catalog, error) {
	if err := backup.CheckWhole(ctx, d.stores.Catalog); err != nil {
		return nil, err
	}
	rules, err := catalog.Open(ctx, d.stores.Catalog, d.settings.Settings, time.Now, a.log)
	if err == nil && pin != 0 {
		err = rules.Pin(ctx, pin)
	}
	if err == nil && settle {
		err = rules.Settle(ctx)
	}
	return rules, err
}

// ttlOf returns how long remote stores keep a fact: for ever under a pin.
func ttlOf(s *catalog.Snapshot) time.Duration {
	if s.Pinned() {
		return 0
	}
	return time.Duration(s.Settings.Retention) * time.Millisecond
}

func (in *instance) close() error {
	if in.node != nil {
		in.node.Close()
	}
	in.preloading.Wait()
	err := in.drivers.close()
	if in.lock != nil {
		err = errors.Join(err, in.lock.Unlock())
	}
	return err
}
