package ingest

import (
	"slices"

	"shoal/schemas"
)

// Grouper gathers a slice's facts by user. It is for one goroutine, and reuses its memory.
type Grouper struct {
	histories []schemas.History
	packs     schemas.Pack
	order     schemas.UserOrder
	// Of the shard at hand:
	entries []byte
	agents  []string
	// They take turns, so that one holds the fact before the other's.
	readers [2]schemas.FactReader
}

// Group returns one history a user, by rising hash. They are valid until the next call.
func (g *Grouper) Group(slice Slice) ([]schemas.History, error) {
	if g.histories, g.packs = g.histories[:0], g.packs[:0]; cap(g.packs) < slice.size {
		g.packs = make(schemas.Pack, 0, slice.size+slice.size/4)
	}
	for shard := slice.from; shard < slice.to; shard++ {
		facts := 0
		for _, batch := range slice.batches {
			facts += batch.shards[shard].facts
		}
		g.entries, g.agents = g.entries[:0], slices.Grow(g.agents[:0], facts)
		g.order.Grow(facts)
		for _, batch := range slice.batches {
			g.add(batch, shard)
		}
		for _, facts := range g.order.Drain() {
			if err := g.join(facts); err != nil {
				return nil, err
			}
		}
	}
	return g.histories, nil
}

func (g *Grouper) add(batch *Batch, shard int) {
	// Copying brings a shard into the cache several times faster than stepping through it does.
	start := len(g.entries)
	for block := range batch.shards[shard].blocks {
		g.entries = append(g.entries, block...)
	}
	for c := schemas.NewCursor(g.entries[start:]); c.More(); {
		hash, agent, fact := batch.readEntry(&c)
		g.order.Add(hash, fact)
		g.agents = append(g.agents, agent)
	}
}

// join packs one user's facts as one run.
func (g *Grouper) join(facts []schemas.History) error {
	start := len(g.packs)
	g.packs = schemas.AppendText(g.packs, facts[0].User)
	var previous *schemas.Fact
	for i := range facts {
		reader := &g.readers[i%2]
		if err := restoreFact(reader, facts[i], g.agents[g.order.Position(i)]); err != nil {
			return err
		}
		g.packs, previous = g.packs.Append(&reader.Fact, previous), &reader.Fact
	}
	joined := schemas.NewCursor(slices.Clip(g.packs[start:]))
	g.histories = append(g.histories, schemas.History{User: joined.Text(), Facts: joined.Rest()})
	return nil
}
