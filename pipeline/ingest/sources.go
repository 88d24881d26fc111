package ingest

import (
	"strings"
	"unicode/utf8"

	"shoal/schemas"
	"shoal/storage"
)

// mostSources bounds what a batch tells apart: a producer with no key of its own may name any source.
const mostSources, longestSource = 256, 64

// SourceTally is what some batches hold of one source.
type SourceTally struct {
	Events int
	Oldest int64 // when the first of them entered the log; zero if they did not come from it
}

type sourceTallies struct {
	all      map[string]*SourceTally
	lastName string
	last     *SourceTally
}

func (t *sourceTallies) note(source string, published int64) {
	if t.last == nil || source != t.lastName {
		if t.all == nil {
			t.all = map[string]*SourceTally{}
		}
		if t.all[source] == nil && (len(t.all) >= mostSources || len(source) > longestSource || !utf8.ValidString(source)) {
			source = schemas.OtherSources
		}
		if t.lastName = schemas.DefaultSource; source != t.lastName { // the constant compares by its address
			t.lastName = strings.Clone(source)
		}
		if t.all[source] == nil {
			t.all[t.lastName] = &SourceTally{Oldest: published}
		}
		t.last = t.all[source]
	}
	t.last.Events, t.last.Oldest = t.last.Events+1, min(t.last.Oldest, published)
}

// Sources returns what the batches hold of each source.
func (bs Batches) Sources() map[string]SourceTally {
	sources := map[string]SourceTally{}
	for _, b := range bs {
		for name, more := range b.sources.all {
			tally, seen := sources[name]
			if !seen || more.Oldest < tally.Oldest {
				tally.Oldest = more.Oldest
			}
			tally.Events += more.Events
			sources[name] = tally
		}
	}
	return sources
}

func (bs Batches) facts() (facts int) {
	for _, b := range bs {
		for _, tally := range b.sources.all {
			facts += tally.Events
		}
	}
	return facts
}

// Shares returns each source's part of the facts.
func (bs Batches) Shares() map[string]float64 {
	shares, total := map[string]float64{}, float64(bs.facts())
	for name, tally := range bs.Sources() {
		shares[name] = float64(tally.Events) / total
	}
	return shares
}

// RecordsBySource is Records, with each source's apart.
func (bs Batches) RecordsBySource() map[string][]storage.Record {
	sources, records, apart := bs.Sources(), bs.Records(), map[string][]storage.Record{}
	if len(sources) == 1 {
		for name := range sources {
			return map[string][]storage.Record{name: records}
		}
	}
	var reader schemas.FactReader
	for _, record := range records {
		reader.Reset(schemas.History{Facts: record.Value})
		reader.Next()
		name := reader.Fact.Source
		if _, listed := sources[name]; !listed {
			name = schemas.OtherSources
		}
		apart[strings.Clone(name)] = append(apart[name], record)
	}
	return apart
}
