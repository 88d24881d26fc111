package realtime

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"shoal/pipeline/fair"
	"shoal/pipeline/ingest"
	"shoal/pipeline/monitor"
	"shoal/storage"
)

// Group is the consumer group of the processes that fold facts.
const Group = "segmenter"

// A backlog is read in pieces, and written once this much has gathered from all queues: a store's cost is mostly per user.
const (
	pieceBytes    = 16 << 20
	backlogBytes  = pieceBytes / 8 // a piece this large means that more is waiting
	gatheredBytes = 384 << 20
	mostPieces    = 64 // for a backlog of events that are skipped
)

// linger is how long a flood is let build up between pieces while others need the cores: it costs less in large batches.
const linger = 100 * time.Millisecond

// Consumer takes the log's records down the write path.
type Consumer struct {
	*Writer
	Gate    *ingest.Gate
	Monitor *monitor.Monitor
}

// gathering is the records of a stream that have been read and not yet written.
type gathering struct {
	ingest.Decoded
	times [][]int64 // at which each piece's records were published
	flow  *fair.Flow
}

// Run consumes a stream until ctx ends or a store fails. A batch is committed after all its effects.
func (c *Consumer) Run(ctx context.Context, stream storage.Stream) error {
	var g gathering
	unflushed := &arrears{Writer: c.Writer}
	defer func() { g.flow.Leave() }()
	return c.Stores.Log.Consume(ctx, stream, Group, pieceBytes, func(ctx context.Context, records []storage.Record) error {
		size, err := c.gather(ctx, &g, stream, records)
		if err != nil {
			return err
		}
		// Rejects are held whole, so they end the gathering.
		if size >= backlogBytes && g.Batches.Size() < gatheredBytes/c.Turns.Flows() && len(g.times) < mostPieces && len(g.Rejects) < 1000 {
			if stream.IsBulk() && size < pieceBytes && g.flow.Crowded() {
				g.flow.Rest(linger)
			}
			return storage.ErrHold
		}
		// The log would repeat a write that is lost, so neither lookups nor the next batch wait for the disk, or for Counts.
		syncs := new(storage.Syncs)
		if err := c.deliver(storage.SyncLater(ctx, syncs), &g, stream, unflushed); err != nil {
			return err
		}
		g.flow.Leave()
		g = gathering{}
		return storage.Afterwards(func() error { return cmp.Or(unflushed.flush(context.WithoutCancel(ctx)), syncs.Wait()) })
	})
}

// gather decodes a piece, and returns its size.
func (c *Consumer) gather(ctx context.Context, g *gathering, stream storage.Stream, records []storage.Record) (size int, err error) {
	published := make([]int64, len(records))
	for i := range records {
		published[i], size = records[i].Time, size+len(records[i].Value)
	}
	g.times = append(g.times, published)
	switch more := size >= backlogBytes; {
	case g.flow != nil:
	case stream.IsBulk(), more && stream.Source() != "": // a source's own topic is live while it keeps up
		g.flow = c.Turns.Join(fair.Bulk)
	case more:
		g.flow = c.Turns.Join(fair.Live)
	}
	if err := g.flow.Wait(ctx); err != nil {
		return 0, err
	}
	c.Gate.DecodeMore(&g.Decoded, stream, records, c.Catalog.Cached().Pinned())
	shares := g.Batches.Shares()
	if g.flow.Carry(shares); g.flow == nil {
		c.Turns.Pass(shares)
	}
	c.Monitor.Reading(stream, shares)
	return size, nil
}

func (c *Consumer) deliver(ctx context.Context, g *gathering, stream storage.Stream, unflushed *arrears) error {
	if err := c.store(ctx, g.flow, g.Batches, c.fold, unflushed.add); err != nil {
		return err
	}
	for source, tally := range g.Batches.Sources() {
		c.Monitor.FoldedOf(source, tally.Events, tally.Oldest)
	}
	g.Batches.Release()
	if len(g.Rejects) > 0 {
		if err := c.Stores.Log.Append(ctx, storage.Rejects, g.Rejects); err != nil {
			return fmt.Errorf("publishing rejects: %w", err)
		}
	}
	c.Monitor.Received(g.Receipt)
	for _, published := range g.times {
		c.Monitor.Folded(stream, published)
	}
	return nil
}
