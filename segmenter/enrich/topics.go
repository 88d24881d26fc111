package enrich

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"shoal/schemas"
)

// Topics is a topics table, ready for look-ups. It never changes. Nil is an empty table.
type Topics struct {
	table schemas.TopicTable
	// slots is a hash table of the rows' offsets, each plus one. A map takes several times as long to fill.
	slots []uint32
	seed  maphash.Seed

	spellings []string          // the topics, as the rows have them
	digests   map[string]uint64 // of each folded topic's sites
	digest    uint64            // of the whole table
}

// NewTopics is IndexTopics for a map.
func NewTopics(topics schemas.Topics) *Topics { return IndexTopics(topics.Table()) }

// IndexTopics takes over a table that has one row for each site, as Host returns it.
func IndexTopics(table schemas.TopicTable) *Topics {
	t := &Topics{table: table, slots: make([]uint32, 1<<bits.Len(uint(table.Len()*3/2))), seed: maphash.MakeSeed()}
	clear(t.slots) // a fresh page that is read before it is written is faulted in twice
	for offset, row := range table.All() {
		slot := t.firstSlot(row.Site)
		for t.slots[slot] != 0 {
			slot = t.nextSlot(slot)
		}
		t.slots[slot] = offset + 1
	}
	t.sumDigests()
	return t
}

func (t *Topics) firstSlot(site string) int {
	return int(maphash.String(t.seed, site)) & (len(t.slots) - 1)
}

func (t *Topics) nextSlot(slot int) int { return (slot + 1) & (len(t.slots) - 1) }

func (t *Topics) sumDigests() {
	type digest struct{ seed, sum uint64 }
	bySpelling := map[string]*digest{}
	for _, row := range t.table.All() {
		for _, topic := range row.Topics {
			d := bySpelling[topic]
			if d == nil {
				d = &digest{seed: xxh3.HashString(Fold(topic))}
				bySpelling[topic] = d
			}
			d.sum += xxh3.HashStringSeed(row.Site, d.seed) // a sum does not depend on the order
		}
	}
	t.digests = make(map[string]uint64, len(bySpelling))
	for topic, d := range bySpelling {
		t.spellings = append(t.spellings, topic)
		t.digests[Fold(topic)] += d.sum
		t.digest += d.sum
	}
}

// Append appends the topics of a host and of its parent domains. One may occur twice.
func (t *Topics) Append(dst []string, host string) []string {
	if t == nil || len(host) > longestHost {
		return dst
	}
	for more := true; more; _, host, more = strings.Cut(host, ".") {
		for slot := t.firstSlot(host); t.slots[slot] != 0; slot = t.nextSlot(slot) {
			if offset := t.slots[slot] - 1; t.table.SiteAt(offset) == host {
				dst = t.table.AppendTopics(dst, offset)
				break
			}
		}
	}
	return dst
}

// All yields each topic of the table once.
func (t *Topics) All() iter.Seq[string] { return slices.Values(t.spellings) }

// Digest changes when any row does.
func (t *Topics) Digest() uint64 {
	if t == nil {
		return 0
	}
	return t.digest
}

// DigestOf changes when a topic gains or loses a site. It is zero for a topic with none.
func (t *Topics) DigestOf(topic string) uint64 {
	if t == nil {
		return 0
	}
	return t.digests[Fold(topic)]
}
