package schemas

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// Topics gives sites their topics.
type Topics map[string][]string

// Table returns the same as a table, in no order.
func (t Topics) Table() (table TopicTable) {
	for site, topics := range t {
		table.Add(site, topics...)
	}
	return table
}

// TopicTable is rows of a site and its topics, laid out as they are stored, so that a million
// cost little to load and nothing to collect. The text that it returns points into it.
// Its offsets have 32 bits, as the length of a Snappy block does.
type TopicTable struct {
	data []byte
	rows int
}

// TopicRow is a site with its topics, which may be none.
type TopicRow struct {
	Site   string
	Topics []string
}

// Len returns the number of rows.
func (t TopicTable) Len() int { return t.rows }

// Equal reports whether two tables have the same rows in the same order.
func (t TopicTable) Equal(other TopicTable) bool { return bytes.Equal(t.data, other.data) }

// Add appends a row.
func (t *TopicTable) Add(site string, topics ...string) {
	const usualRow = 64
	if cap(t.data)-len(t.data) < usualRow {
		t.data = slices.Grow(t.data, len(t.data)+usualRow) // append grows a large slice by only a quarter
	}
	t.data = binary.AppendUvarint(AppendText(t.data, site), uint64(len(topics)))
	for _, topic := range topics {
		t.data = AppendText(t.data, topic)
	}
	t.rows++
}

func readTopicRow(c *Cursor, topics []string) TopicRow {
	site := c.Text()
	for range c.Count() {
		topics = append(topics, c.Text())
	}
	return TopicRow{site, topics}
}

// SiteAt returns the site of the row at an offset that All gave.
func (t TopicTable) SiteAt(offset uint32) string {
	c := NewCursor(t.data[offset:])
	return c.Text()
}

// AppendTopics appends the topics of the row at an offset.
func (t TopicTable) AppendTopics(dst []string, offset uint32) []string {
	c := NewCursor(t.data[offset:])
	return readTopicRow(&c, dst).Topics
}

// All yields each row after its offset. The slice of topics is reused.
func (t TopicTable) All() iter.Seq2[uint32, TopicRow] {
	return func(yield func(uint32, TopicRow) bool) {
		var row TopicRow
		for c := NewCursor(t.data); c.More(); {
			offset := uint32(c.at)
			if row = readTopicRow(&c, row.Topics[:0]); !yield(offset, row) {
				return
			}
		}
	}
}

// Map returns a table that has one row for each site as a map.
func (t TopicTable) Map() Topics {
	topics := make(Topics, t.rows)
	for _, row := range t.All() {
		topics[row.Site] = append([]string(nil), row.Topics...)
	}
	return topics
}

// Sorted returns the table in order of site, with each site's rows made one.
func (t TopicTable) Sorted() TopicTable {
	// Nearly every comparison is settled by a site's first bytes, with no visit to its row.
	type key struct {
		first  uint64
		next   uint32
		offset uint32
	}
	keys := make([]key, 0, t.rows)
	for offset, row := range t.All() {
		var start [12]byte
		copy(start[:], row.Site)
		keys = append(keys, key{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint32(start[8:]), offset})
	}
	compare := func(a, b key) int {
		switch {
		case a.first != b.first:
			return cmp.Compare(a.first, b.first)
		case a.next != b.next:
			return cmp.Compare(a.next, b.next)
		}
		return strings.Compare(t.SiteAt(a.offset), t.SiteAt(b.offset))
	}
	slices.SortFunc(keys, compare)
	sorted := TopicTable{data: make([]byte, 0, cap(t.data))}
	var row TopicRow
	for i, k := range keys {
		row = TopicRow{t.SiteAt(k.offset), t.AppendTopics(row.Topics, k.offset)}
		if i+1 == len(keys) || compare(k, keys[i+1]) != 0 {
			slices.Sort(row.Topics)
			sorted.Add(row.Site, slices.Compact(row.Topics)...)
			row.Topics = row.Topics[:0]
		}
	}
	return sorted
}

// With returns a sorted table with the rows of another in place of its own. A site with no topics is left out.
func (t TopicTable) With(newer TopicTable) TopicTable {
	merged := TopicTable{data: make([]byte, 0, len(t.data)+cap(newer.data))}
	var row TopicRow
	for old, fresh := NewCursor(t.data), NewCursor(newer.data); old.More() || fresh.More(); {
		if !fresh.More() || old.More() && t.SiteAt(uint32(old.at)) < newer.SiteAt(uint32(fresh.at)) {
			row = readTopicRow(&old, row.Topics[:0])
		} else if row = readTopicRow(&fresh, row.Topics[:0]); old.More() && t.SiteAt(uint32(old.at)) == row.Site {
			readTopicRow(&old, nil)
		}
		if len(row.Topics) > 0 {
			merged.Add(row.Site, row.Topics...)
		}
	}
	return merged
}

const topicsFormat = 1

// Encode returns a sorted table's stored form.
func (t TopicTable) Encode() []byte {
	return append(binary.AppendUvarint([]byte{topicsFormat}, uint64(t.rows)), t.data...)
}

// DecodeTopics reads what Encode wrote. The table points into data.
func DecodeTopics(data []byte) (TopicTable, error) {
	c := NewCursor(data)
	c.Format("the topics table", topicsFormat)
	rows := c.Count()
	start := c.at
	var row TopicRow
	for range rows {
		row = readTopicRow(&c, row.Topics[:0])
	}
	if c.Err() != nil {
		return TopicTable{}, c.Err()
	}
	return TopicTable{slices.Clip(data[start:c.at]), rows}, nil
}
