package schemas

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStoredTopics(t *testing.T) {
	table := Topics{"b.c": {"y", "x"}, "a": {"z"}}.Table().Sorted()
	require.Equal(t, "\x01\x02\x01a\x01\x01z\x03b.c\x02\x01x\x01y", string(table.Encode()))
}

func TestTopicTablesMergeAsMapsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var table TopicTable
	want := Topics{}
	for range 200 {
		var rows TopicTable
		edit := Topics{}
		for range random.IntN(30) {
			site := fmt.Sprint("long.example"[:random.IntN(3)*6], random.IntN(12))
			topics := []string{fmt.Sprint(random.IntN(3))}[:random.IntN(2)]
			rows.Add(site, topics...)
			edit[site] = slices.Compact(slices.Sorted(slices.Values(append(edit[site], topics...))))
		}
		maps.Copy(want, edit)
		maps.DeleteFunc(want, func(_ string, topics []string) bool { return len(topics) == 0 })

		table = table.With(rows.Sorted())
		require.Equal(t, want, table.Map())
		require.Equal(t, len(want), table.Len())
		last := ""
		for _, row := range table.All() {
			require.Less(t, last, row.Site)
			last = row.Site
		}
	}
}
