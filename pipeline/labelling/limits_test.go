package labelling_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"shoal/schemas"
)

func TestLimitsOnAPool(t *testing.T) {
	o := newOffice(t)
	for id, limit := range map[string]struct {
		most   int
		words  string
		change func(*schemas.PoolDraft, int)
	}{
		"topics":   {2500, "to 2500 topics", func(d *schemas.PoolDraft, n int) { d.Topics = siteNames("topic", n) }},
		"controls": {10_000, "10000 controls", func(d *schemas.PoolDraft, n int) { d.Controls = controls(n) }},
		// The busiest count as asked for, however few have been seen.
		"sites": {1_000_000, "1000000 sites", func(d *schemas.PoolDraft, n int) { d.Busiest = n - len(d.Sites) }},
	} {
		past := draft(id, 10)
		limit.change(&past, limit.most+1)
		require.ErrorContains(t, o.Create(t.Context(), past), limit.words)
		o.create(id, 10, func(d *schemas.PoolDraft) { limit.change(d, limit.most) })
	}
}
