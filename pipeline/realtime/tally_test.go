package realtime

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"shoal/schemas"
	"shoal/segmenter"
)

func TestATallyGivesEachSketchItsUsersOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, revisions := range []int{1, 20, 1 << 30} { // the last are too far apart to deal out
		var tally, other Tally
		want := map[segmenter.Seen][]uint64{}
		for i := range 500 {
			var result segmenter.Result
			for range random.IntN(4) {
				seen := segmenter.Seen{Revision: schemas.Revision(7 + random.IntN(revisions)), Day: schemas.Day(random.IntN(9) - 2)}
				result.Seen, want[seen] = append(result.Seen, seen), append(want[seen], schemas.UserHash(fmt.Sprint(i)))
			}
			[]*Tally{&tally, &other}[i%2].Add(fmt.Sprint(i), &result)
		}
		tally.absorb(&other)
		var last segmenter.Seen
		for seen, users := range tally.sketches {
			require.Positive(t, cmp.Or(cmp.Compare(seen.Revision, last.Revision), cmp.Compare(seen.Day, last.Day)))
			require.ElementsMatch(t, want[seen], users)
			delete(want, seen)
			last = seen
		}
		require.Empty(t, want)
		require.Empty(t, other.seen)
	}
}
