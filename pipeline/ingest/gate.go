// Package ingest turns what producers send, in any format and through any door, into batches of facts.
// A bad event is rejected with its line and reason, and costs none of its neighbours.
package ingest

import (
	"fmt"
	"net/netip"
	"sync"

	"shoal/pipeline/consent"
	"shoal/pipeline/cores"
	"shoal/pipeline/erasure"
	"shoal/schemas"
	"shoal/segmenter/enrich"
)

// maxLead is how far an event may be ahead of its arrival.
const maxLead = schemas.DayMillis

// Gate decides which events are kept.
type Gate struct {
	Retention int64
	Now       func() int64
	KeepBots  bool
	Geography *enrich.Geography // may be nil
	Vendor    consent.Vendor
	Erased    *erasure.Set // may be nil

	mu   sync.Mutex
	idle []*admitter // not a sync.Pool, which would drop the agents that they know at each collection
}

// admitter takes events through the gate into a batch. It is for one goroutine.
type admitter struct {
	gate        *Gate
	now         int64
	arrival     int64
	defaultTime int64  // zero if an event must give its time
	source      string // if set, it replaces each event's own: a producer's key says who sent it
	refused     bool   // the request opts out (Sec-GPC), so none of its events has consent
	logged      bool   // its events come from the log, where they may have waited since before an erasure
	batch       *Batch
	receipt     schemas.Receipt

	json   schemas.JSONDecoder
	draft  schemas.Draft
	agents enrich.Agents
}

// admitter returns one that adds to a batch the events that arrive now.
func (g *Gate) admitter(batch *Batch) *admitter {
	g.mu.Lock()
	if len(g.idle) == 0 {
		g.idle = append(g.idle, &admitter{gate: g})
	}
	a := g.idle[len(g.idle)-1]
	g.idle = g.idle[:len(g.idle)-1]
	g.mu.Unlock()
	a.batch, a.receipt, a.defaultTime, a.json.Rename = batch, schemas.Receipt{}, 0, nil
	a.readClock()
	return a
}

func (a *admitter) readClock() {
	a.now = a.gate.Now()
	a.arrival = a.now
}

// finish gives the admitter back to the gate, and returns its receipt.
func (a *admitter) finish() schemas.Receipt {
	receipt := a.receipt
	*a = admitter{gate: a.gate, agents: a.agents} // the rest points into the input
	a.gate.mu.Lock()
	defer a.gate.mu.Unlock()
	if len(a.gate.idle) < 4*cores.Count() {
		a.gate.idle = append(a.gate.idle, a)
	}
	return receipt
}

// admitJSON takes in one event's JSON, and returns the reason if it is rejected.
func (a *admitter) admitJSON(data []byte) error {
	a.draft.Reset()
	if err := a.json.Decode(data, &a.draft); err != nil {
		return err
	}
	return a.admitDraft()
}

func (a *admitter) admitDraft() error {
	d := &a.draft
	if a.refused || !a.gate.consents(d) {
		a.receipt.Skip(schemas.SkippedNoConsent)
		return nil
	}
	if a.source != "" {
		d.Source = a.source
	}
	address, err := d.Finish(a.defaultTime)
	switch {
	case a.erased(&d.Event, err == nil):
		a.receipt.Skip(schemas.SkippedErased)
	case err != nil:
		return err
	case d.Time > a.now+maxLead:
		return fmt.Errorf("time %s is more than 24 hours ahead of the clock, %s", schemas.Instant(d.Time), schemas.Instant(a.now))
	case d.Time <= a.now-a.gate.Retention:
		a.receipt.Skip(schemas.SkippedTooOld)
		a.receipt.NewestTooOld = max(a.receipt.NewestTooOld, schemas.Instant(d.Time))
	default:
		a.keep(address)
	}
	return nil
}

// keep adds the draft to the batch, unless it is a crawler's.
func (a *admitter) keep(address netip.Addr) {
	d := &a.draft
	// An agent that the batch has numbered has been through this before.
	agent := a.batch.agents.numbers[d.UA]
	if agent == 0 && !a.gate.KeepBots && a.agents.Parse(d.UA).Device == enrich.Bot {
		a.receipt.Skip(schemas.SkippedBot)
		return
	}
	if a.gate.Geography != nil && address.IsValid() && d.Located == (schemas.Place{}) {
		d.Located = a.gate.Geography.Locate(address)
	}
	d.Arrival = a.arrival
	a.batch.addWith(&d.Fact, agent)
	a.receipt.Accepted++
}

func (g *Gate) consents(d *schemas.Draft) bool { return d.Consents() || g.Vendor.MayKeep(d.Consent) }

// erased reports whether a tombstone keeps an event out. One in the log that only its arrival
// condemns goes on to the writer, which has the tombstone remember it. An opt-out takes unsound events too.
func (a *admitter) erased(event *schemas.Event, sound bool) bool {
	tombstone, found := a.gate.Erased.Find(event.User)
	return found && (sound || tombstone.OptedOut()) && (tombstone.Bars(event) || !a.logged && a.arrival <= tombstone.At)
}
