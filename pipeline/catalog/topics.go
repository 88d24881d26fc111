package catalog

import (
	"context"
	"slices"

	"shoal/schemas"
	"shoal/segmenter"
	"shoal/segmenter/enrich"
)

// EditTopics gives the sites in rows, which are sorted, those topics, and with replace takes all others away.
// A site with no topics leaves the table.
func (c *Catalog) EditTopics(ctx context.Context, rows schemas.TopicTable, replace bool) (*Snapshot, error) {
	return c.replaceTopics(ctx, func(table schemas.TopicTable) schemas.TopicTable {
		if replace {
			table = schemas.TopicTable{}
		}
		return table.With(rows)
	})
}

// ChangeTopics stores what edit makes of the wanted topics table. edit may be called more than once.
func (c *Catalog) ChangeTopics(ctx context.Context, edit func(table schemas.Topics) (changed bool)) (*Snapshot, error) {
	return c.replaceTopics(ctx, func(table schemas.TopicTable) schemas.TopicTable {
		if topics := table.Map(); edit(topics) {
			return topics.Table().Sorted()
		}
		return table
	})
}

func (c *Catalog) replaceTopics(ctx context.Context, edit func(schemas.TopicTable) schemas.TopicTable) (*Snapshot, error) {
	return c.change(ctx, func(s *Snapshot, h *head) error {
		old, err := s.Wanted.table(ctx)
		if err != nil {
			return err
		}
		table := edit(old)
		if table.Equal(old) {
			return errUnchanged
		}
		rules := segmenter.RuleSet{Segments: slices.Clone(s.Wanted.Segments), Topics: enrich.IndexTopics(table)}
		if err := s.revise(rules, &h.Latest); err != nil {
			return err
		}
		if h.Wanted.Topics, err = writeBlob(ctx, c.store, table.Encode()); err != nil {
			return err
		}
		return c.want(ctx, s, h, rules)
	})
}
