package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"sync"
	"sync/atomic"

	"shoal/pipeline/cores"
	"shoal/schemas"
	"shoal/storage"
)

// Decoded is what came of a batch of the log's records.
type Decoded struct {
	Batches Batches
	Receipt schemas.Receipt  // of raw events; facts were counted when they were accepted
	Rejects []storage.Record // for the rejects stream
}

// DecodeRecords reads records of any stream of events. pinned says that
// raw events arrive at the gate's time rather than at their records'.
func (g *Gate) DecodeRecords(stream storage.Stream, records []storage.Record, pinned bool) (decoded Decoded) {
	g.DecodeMore(&decoded, stream, records, pinned)
	return decoded
}

// DecodeMore adds to what DecodeRecords returned.
func (g *Gate) DecodeMore(decoded *Decoded, stream storage.Stream, records []storage.Record, pinned bool) {
	// Workers take a little at a time, so that they end together however the cores are shared.
	const part = 1000
	var mu sync.Mutex
	var taken atomic.Int64
	decode := func(batch *Batch) {
		a := g.admitter(batch)
		a.logged, a.source = true, stream.Source()
		var rejects []storage.Record
		for end := int(taken.Add(part)); end-part < len(records); end = int(taken.Add(part)) {
			for i := end - part; i < min(end, len(records)); i++ {
				if err := a.admitRecord(stream, &records[i], pinned); err != nil {
					a.receipt.Reject(int(records[i].Offset), err)
					rejects = append(rejects, g.rejectRecord(stream, &records[i], err))
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		decoded.Rejects = append(decoded.Rejects, rejects...)
		decoded.Receipt.Add(a.finish())
	}
	needed := min(1+len(records)/(2*part), cores.Count())
	for len(decoded.Batches) < needed {
		decoded.Batches = append(decoded.Batches, NewBatch())
	}
	if len(records) < 2*part {
		decode(decoded.Batches[0])
		return
	}
	var workers sync.WaitGroup
	for _, batch := range decoded.Batches[:needed] {
		workers.Go(func() {
			if len(records) > 2*part*needed { // a backlog
				cores.StandBack()
			}
			decode(batch)
		})
	}
	workers.Wait()
}

func (a *admitter) admitRecord(stream storage.Stream, record *storage.Record, pinned bool) error {
	if a.batch.published = record.Time; stream == storage.Events || a.source != "" {
		if a.arrival = a.now; !pinned && record.Time > 0 {
			a.arrival = record.Time
		}
		a.defaultTime = a.arrival
		return a.admitJSON(bytes.TrimPrefix(record.Value, []byte(byteOrderMark)))
	}
	// Only Shoal should write these streams, but a stray record must not stop them.
	var reader schemas.FactReader
	user := string(record.Key)
	reader.Reset(schemas.History{User: user, Facts: record.Value})
	if !reader.Next() || reader.Next() || reader.Err() != nil {
		return cmp.Or(reader.Err(), schemas.ErrDamaged)
	}
	if err := schemas.CheckUser(user); err != nil {
		return err
	}
	if !a.erased(&reader.Fact.Event, true) {
		a.batch.add(&reader.Fact, 0, record.Value)
	}
	return nil
}

// Reject is a record of the rejects stream.
type Reject struct {
	Reason    string         `json:"reason"`
	Stream    storage.Stream `json:"stream"`
	Partition int            `json:"partition"`
	Offset    int64          `json:"offset"`
	Record    string         `json:"record"` // its first 64 KiB, without the address; empty if it is private
}

var addressValue = regexp.MustCompile(`("ip"\s*:\s*)(\[[^\]]*\]?|"[^"]*"?|[^,}]*)`)

var userOrConsent = regexp.MustCompile(`"(user|consent)"\s*:\s*("(?:[^"\\]|\\.)*"?|[^,}\s]*)`)

// Private reports whether a rejected event, which may not even be JSON, seems to lack consent or to be an erased user's.
func (g *Gate) Private(event []byte) (private bool) {
	for _, member := range userOrConsent.FindAllSubmatch(event, -1) {
		value := string(member[2])
		_ = json.Unmarshal(member[2], &value) // what is no string stays as it was written
		if _, erased := g.Erased.Find(value); string(member[1]) == "user" {
			private = private || erased
		} else {
			private = private || value != "null" && !g.consents(&schemas.Draft{Consent: value})
		}
	}
	return private
}

func (g *Gate) rejectRecord(stream storage.Stream, record *storage.Record, reason error) storage.Record {
	var text []byte
	if _, erased := g.Erased.Find(string(record.Key)); !erased && !g.Private(record.Value) {
		text = addressValue.ReplaceAll(record.Value[:min(len(record.Value), schemas.MaxEventBytes)], []byte("${1}null"))
	}
	value, _ := json.Marshal(Reject{reason.Error(), stream, record.Partition, record.Offset, string(text)}) // plain fields cannot fail
	return storage.Record{Value: value}
}
