package ingest

import (
	"fmt"
	"io"
	"strings"

	"shoal/schemas"
	"shoal/segmenter/rule"
)

// ReadTopics reads rows of site and topic into a sorted table. A row with an empty topic lists its site with none. rejects may be nil.
func ReadTopics(file io.Reader, rejects *Rejects) (schemas.TopicTable, schemas.Receipt, error) {
	var table schemas.TopicTable
	var columns topicColumns
	receipt, err := readTable(file, rejects, columns.find, func(cells []string) error { return columns.add(&table, cells) })
	if err != nil {
		return schemas.TopicTable{}, receipt, err
	}
	return table.Sorted(), receipt, nil
}

type topicColumns struct{ site, topic, count int }

func (c *topicColumns) find(head []byte) (dialect, []byte, error) {
	d, skipped, found := findHeader(head, func(names []string) bool {
		keys := make([]string, len(names))
		*c = topicColumns{findColumn(names, keys, "site", "domain", "host", "url"), findColumn(names, keys, "topic", "category"), len(names)}
		return c.site >= 0 && c.topic >= 0
	})
	if !found {
		first := firstLine(head)
		d, *c = dialectOf(first, 2), topicColumns{0, 1, 2}
		if cells := d.cells(first); len(cells) != 2 || !strings.Contains(cells[0], ".") {
			return d, nil, schemas.Invalid.Errorf("expected the header site,topic, or a row such as carp.example,fishing, but found %.100q", first)
		}
	}
	return d, skipped, nil
}

func (c *topicColumns) add(table *schemas.TopicTable, cells []string) error {
	if len(cells) <= max(c.site, c.topic) || !allEmpty(cells[min(len(cells), c.count):]) {
		return fmt.Errorf("expected %d cells, found %d: give a site one row for each topic", c.count, len(cells))
	}
	site, err := ParseSite(cells[c.site])
	if err != nil {
		return err
	}
	if topic := strings.TrimSpace(cells[c.topic]); topic != "" {
		table.Add(site, topic)
	} else {
		table.Add(site)
	}
	return nil
}

func isSite(host string) bool {
	return host != "" && !strings.ContainsFunc(host, func(r rune) bool { return !rule.IsWordRune(r) && !strings.ContainsRune(".-_:", r) })
}
