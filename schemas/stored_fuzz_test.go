package schemas

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"shoal/schemas/fuzztest"
)

func FuzzTimeline(f *testing.F) {
	timeline := randomTimeline(rand.New(rand.NewPCG(1, 0)))
	f.Add(timeline.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, again Timeline
		var err error
		if fuzztest.Within(t, 200*len(data), func() { err = first.Decode(data) }); err != nil {
			return
		}
		require.NoError(t, again.Decode(first.Append(nil)))
		require.Equal(t, first, again)
		for _, strand := range first.Strands {
			_, next := first.Of(strand.Revision).At(0)
			require.Positive(t, next, "what comes next is later")
		}
	})
}

func FuzzTopics(f *testing.F) {
	f.Add(Topics{"a.example": {"b", "c"}, "d.example": nil}.Table().Sorted().Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var table TopicTable
		var err error
		if fuzztest.Within(t, 300*len(data), func() { table, err = DecodeTopics(data) }); err != nil {
			return
		}
		again, err := DecodeTopics(table.Encode())
		require.NoError(t, err)
		require.Equal(t, table, again)
	})
}

func FuzzPacksJoin(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 0))
	f.Add([]byte(HistoryOf("u", randomFacts(random)...).Facts), []byte(HistoryOf("u", randomFacts(random)...).Facts))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		first, firstErr := History{"u", a}.Decode()
		second, secondErr := History{"u", b}.Decode()
		if firstErr != nil || secondErr != nil {
			return
		}
		joined, err := History{"u", append(a[:len(a):len(a)], b...)}.Decode()
		require.NoError(t, err)
		require.Equal(t, append(first, second...), joined)
	})
}
