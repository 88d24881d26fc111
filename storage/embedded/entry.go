package embedded

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"shoal/schemas"
	"shoal/storage"
)

// An entry of a stream is its number of records, its time, and the records' keys and values compressed together.

// entryWriter reuses its memory.
type entryWriter struct{ body, entry []byte }

var entryWriters = sync.Pool{New: func() any { return new(entryWriter) }}

func (w *entryWriter) encode(records []storage.Record, time int64, compress bool) []byte {
	w.body = w.body[:0]
	for i := range records {
		w.body = schemas.AppendText(schemas.AppendText(w.body, records[i].Key), records[i].Value)
	}
	head, pack := binary.AppendVarint(binary.AppendUvarint(w.entry[:0], uint64(len(records))), time), appendUncompressed
	if compress {
		pack = appendCompressed
	}
	w.entry = pack(head, w.body)
	return w.entry
}

func recordsIn(entry []byte) int64 {
	c := schemas.NewCursor(entry)
	return int64(c.Uint())
}

// leastRecordWeight stands for a storage.Record itself, so that a batch of tiny ones is bounded too.
const leastRecordWeight = 64

// reader goes through a stream's entries, and reuses its memory.
type reader struct {
	*stream
	next    int64
	plain   rooms
	records []storage.Record
	size    int // of the records
}

// read waits for records. They are valid until the next call.
func (r *reader) read(ctx context.Context, maxBytes int) (_ []storage.Record, err error) {
	const mostKept = 4 << 20
	clear(r.records)
	if r.plain, r.records, r.size = r.plain[:0], r.records[:0], 0; cap(r.plain) > mostKept && r.next == r.end.get() { // a backlog is over
		r.plain, r.records = nil, nil
	}
	err = cmp.Or(ctx.Err(), r.end.await(ctx, r.next+1))
	for end := r.end.get(); err == nil && r.next < end && r.size < maxBytes; {
		err = r.withEntry(r.next, r.decode)
	}
	return r.records, err
}

// decode adds an entry's records.
func (r *reader) decode(entry []byte) error {
	c := schemas.NewCursor(entry)
	count, time := c.Uint(), c.Int()
	body, err := decompress(c.Rest(), &r.plain)
	if err != nil {
		return err
	}
	if count == 0 || count > uint64(len(body)) {
		return schemas.ErrDamaged
	}
	c, r.size = schemas.NewCursor(body), r.size+max(len(body), int(count)*leastRecordWeight)
	for r.records = slices.Grow(r.records, int(count)); count > 0; count, r.next = count-1, r.next+1 {
		r.records = append(r.records, storage.Record{Key: c.Bytes(), Value: c.Bytes(), Time: time, Offset: r.next})
	}
	return c.Err()
}
