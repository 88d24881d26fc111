package embedded

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/minio/minlz"
	"github.com/stretchr/testify/require"

	"shoal/schemas"
	"shoal/schemas/fuzztest"
	"shoal/storage"
)

// readChunks returns each user's facts.
func readChunks(chunks ...pair) (facts map[string]string, err error) {
	var reader chunkReader
	for _, chunk := range chunks {
		if err := reader.read(chunk.value); err != nil {
			return nil, err
		}
	}
	facts = map[string]string{}
	return facts, reader.drain(func(_ uint64, group []schemas.History) error {
		if joined := appendJoined(nil, group); len(joined) > 0 {
			facts[string([]byte(group[0].User))] += string(joined)
		}
		return nil
	})
}

func writeChunks(facts map[string]string) []pair {
	var w chunkWriter
	for user, pack := range facts {
		w.add(0, schemas.History{User: user, Facts: schemas.Pack(pack)})
	}
	w.flush()
	return w.chunks
}

func FuzzChunk(f *testing.F) {
	pack := schemas.HistoryOf("u", schemas.Fact{Event: schemas.Event{Time: 1, URL: "carp.example"}}).Facts
	for _, repeats := range []int{1, 200} { // the second is compressed
		f.Add(writeChunks(map[string]string{"ann": string(bytes.Repeat(pack, repeats)), "bob": string(pack)})[0].value)
	}
	f.Add(binary.AppendUvarint([]byte{minLZ}, 1<<30))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		var err error
		fuzztest.Within(t, 2*minlz.MaxBlockSize+len(chunk), func() { _, err = decompress(chunk, new(rooms)) })
		if facts, failure := readChunks(pair{value: chunk}); err == nil && failure == nil {
			again, err := readChunks(writeChunks(facts)...)
			require.NoError(t, err)
			require.Equal(t, facts, again)
		}
	})
}

func FuzzEntry(f *testing.F) {
	encodeEntry := func(records []storage.Record, time int64, compress bool) []byte {
		return new(entryWriter).encode(records, time, compress)
	}
	decodeEntry := func(entry []byte) ([]storage.Record, error) {
		r := reader{next: 7}
		err := r.decode(entry)
		return r.records, err
	}
	records := []storage.Record{{Key: []byte("ann"), Value: bytes.Repeat([]byte("fact"), 50)}, {}}
	f.Add(encodeEntry(records, 1, true))
	f.Add(encodeEntry(records, 1, false))
	f.Fuzz(func(t *testing.T, entry []byte) {
		records, err := decodeEntry(entry)
		if err != nil {
			return
		}
		require.Len(t, records, int(recordsIn(entry)))
		again, err := decodeEntry(encodeEntry(records, records[0].Time, true))
		require.NoError(t, err)
		require.Equal(t, records, again)
	})
}

func FuzzSketch(f *testing.F) {
	for _, users := range []uint32{3, longestList + 1} {
		list := []byte{listedUsers}
		for user := range users {
			list = binary.LittleEndian.AppendUint32(list, user)
		}
		var s sketch
		require.NoError(f, s.MergeNewer(list))
		stored, _, err := s.Finish(true)
		require.NoError(f, err)
		f.Add(stored)
		f.Add(stored[:12])
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var s, twice sketch
		var err error
		if fuzztest.Within(t, 10*len(value), func() { err = s.MergeNewer(value) }); err != nil {
			return
		}
		stored, _, err := s.Finish(true)
		require.NoError(t, err)
		require.NoError(t, twice.MergeNewer(stored))
		require.NoError(t, twice.MergeOlder(value))
		require.Equal(t, s.estimate(), twice.estimate(), "a set joined with itself")
	})
}
