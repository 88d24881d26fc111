package segmenter

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPatternsFindWhatAPlainSearchDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The more patterns, the shorter their heads.
	for count, headLength := range map[int]int{1: longestHead, 300: longestHead, 12_000: 16, 60_000: 8} {
		source := make([]byte, 200+count)
		for i := range source {
			source[i] = "aaab\x00\xd1"[random.IntN(6)]
		}
		// Pieces start at few places, so that many share a head, and some have a wrong end.
		piece := func() string {
			start := random.IntN(count) &^ 1
			return string(source[start:start+1+random.IntN(200)]) + "ab"[:random.IntN(3)]
		}
		var p patterns
		texts := []string{string(source[:2*longestHead])}
		for range count {
			texts = append(texts, piece())
		}
		for i, text := range texts {
			p.add(text, seeker{int32(i), i%3 == 1})
		}
		require.NoError(t, p.build())
		heads := headsOf(slices.Sorted(slices.Values(texts)))
		require.Len(t, slices.MaxFunc(heads, func(a, b string) int { return len(a) - len(b) }), headLength, count)
		found := 0
		for range 50 {
			text, want := piece()+piece(), []int32{}
			for i, pattern := range texts {
				if strings.HasPrefix(text, pattern) || i%3 != 1 && strings.Contains(text, pattern) {
					want = append(want, int32(i))
				}
			}
			got := p.appendFound([]int32{}, []byte(text))
			slices.Sort(got)
			require.Equal(t, want, slices.Compact(got), "%d patterns in %q", count, text)
			found += len(want)
		}
		require.Greater(t, found, 10)
	}
}
