package schemas

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomFacts(random *rand.Rand) []Fact {
	words := []string{"", "", DefaultName, DefaultSource, "карп", "\x00", strings.Repeat("long", 40)}
	facts := make([]Fact, 1+random.IntN(5))
	for i := range facts {
		facts[i] = Fact{Event: Event{User: "u", Time: random.Int64N(1<<42) - 1<<20}, Arrival: random.Int64N(2) << 41}
		f := &facts[i]
		for _, text := range []*string{
			&f.ID, &f.Source, &f.Name, &f.URL, &f.Title, &f.Referrer, &f.UA, &f.IP, (*string)(&f.Props),
			&f.Country, &f.Region, &f.City, &f.Located.Country, &f.Located.Region, &f.Located.City,
		} {
			*text = words[random.IntN(len(words))]
		}
	}
	return facts
}

func TestPacksRoundTripAndJoin(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		first, second := randomFacts(random), randomFacts(random)
		joined := History{"u", slices.Concat(HistoryOf("u", first...).Facts, HistoryOf("u", second...).Facts)}
		facts, err := joined.Decode()
		require.NoError(t, err)
		require.Equal(t, slices.Concat(first, second), facts, "seed %d", seed)

		odd := func(f Fact) bool { return f.Time%2 != 0 }
		selected, err := joined.Select(func(f *Fact) bool { return !odd(*f) })
		require.NoError(t, err)
		kept, err := selected.Decode()
		require.NoError(t, err)
		require.True(t, slices.Equal(slices.DeleteFunc(facts, odd), kept), "seed %d", seed)
	}
}

func TestTruncatedPackIsDamagedUnlessItEndsBetweenFacts(t *testing.T) {
	for seed := range uint64(20) {
		facts := randomFacts(rand.New(rand.NewPCG(seed, 0)))
		pack := HistoryOf("u", facts...).Facts
		for size := range pack {
			read, err := History{"u", pack[:size]}.Decode()
			require.True(t, slices.Equal(facts[:len(read)], read), "seed %d, %d bytes", seed, size)
			require.Equal(t, len(HistoryOf("u", read...).Facts) == size, err == nil, "seed %d, %d bytes", seed, size)
		}
	}
}

func randomTimeline(random *rand.Rand) Timeline {
	timeline := Timeline{Catalog: random.Uint64(), Sequence: random.Uint64(), From: random.Int64N(1 << 42)}
	revision := Known
	for range 1 + random.IntN(5) {
		strand, flip := Strand{Revision: revision}, timeline.From
		for range 2 + 2*random.IntN(3) {
			strand.Flips, flip = append(strand.Flips, flip), flip+1+random.Int64N(DayMillis)
		}
		timeline.Strands, revision = append(timeline.Strands, strand), revision+1+Revision(random.IntN(500))
	}
	return timeline
}

func TestTimelinesRoundTrip(t *testing.T) {
	var read Timeline // reused, as lookups do
	for seed := range uint64(200) {
		timeline := randomTimeline(rand.New(rand.NewPCG(seed, 0)))
		data := timeline.Append(nil)
		require.NoError(t, read.Decode(data))
		require.Equal(t, timeline, Timeline{Catalog: read.Catalog, Sequence: read.Sequence, From: read.From, Strands: read.Strands}, "seed %d", seed)
		for size := 1; size < len(data); size++ {
			if read.Decode(data[:size]) == nil {
				require.Equal(t, data[:size], read.Append(nil), "seed %d: only a cut between strands decodes", seed)
			}
		}
	}
	require.NoError(t, read.Decode(nil))
	require.Empty(t, read.Of(Known))
}

func TestFlipsChangeAtTheirInstant(t *testing.T) {
	for instant, want := range map[int64]int64{9: 10, 10: 20, 19: 20, 20: Never} {
		flipped, next := Flips{10, 20}.At(instant)
		require.Equal(t, want, next)
		require.Equal(t, want == 20, flipped)
	}
}

func TestTopicsRoundTrip(t *testing.T) {
	topics := Topics{"carp.example": {"fishing", "sport"}, "рыба.рф": {"рыбалка"}}
	data := topics.Table().Sorted().Encode()
	read, err := DecodeTopics(data)
	require.NoError(t, err)
	require.Equal(t, topics, read.Map())
	for size := range data {
		_, err := DecodeTopics(data[:size])
		require.ErrorIs(t, err, ErrDamaged)
	}
}

func TestUnknownFormatsAreRefused(t *testing.T) {
	const message = "has format 99, and this Shoal reads format"
	_, err := History{"u", Pack{0, 99, maskFact, 0}}.Decode()
	require.ErrorContains(t, err, message)
	require.ErrorContains(t, new(Timeline).Decode([]byte{99, 0, 0, 0}), message)
	_, err = DecodeTopics([]byte{99, 0})
	require.ErrorContains(t, err, message)
}

func FuzzDecoders(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 0))
	timeline := randomTimeline(random)
	f.Add([]byte(HistoryOf("u", randomFacts(random)...).Facts))
	f.Add(timeline.Append(nil))
	f.Add(Topics{"a.example": {"b"}}.Table().Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = new(Timeline).Decode(data) // any error will do, but no panic
		_, _ = DecodeTopics(data)
		if facts, err := (History{"u", data}).Decode(); err == nil {
			again, err := HistoryOf("u", facts...).Decode()
			require.NoError(t, err)
			require.Equal(t, facts, again)
		}
	})
}
