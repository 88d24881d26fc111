package schemas

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// UserOrder gathers histories by user. It is for one goroutine, and reuses its memory.
type UserOrder struct {
	histories []History
	hashes    []uint64
	keys      []uint64
	rest      []uint64 // the keys from the group at hand on
	ends      []uint32
	group     []History
}

// Grow makes room for more histories.
func (o *UserOrder) Grow(more int) {
	o.histories, o.hashes = slices.Grow(o.histories, more), slices.Grow(o.hashes, more)
}

// Add takes in a history with its user's hash.
func (o *UserOrder) Add(hash uint64, history History) {
	o.histories, o.hashes = append(o.histories, history), append(o.hashes, hash)
}

// Drain yields each user's hash and histories, by rising hash and then in the order added, and leaves the order empty.
func (o *UserOrder) Drain() iter.Seq2[uint64, []History] {
	return func(yield func(uint64, []History) bool) {
		defer func() { o.histories, o.hashes = o.histories[:0], o.hashes[:0] }()
		// Plain numbers sort several times faster than structs, so a hash's last bits give way to its index.
		index := o.indexMask()
		o.sort(index)
		for keys := o.keys; len(keys) > 0; keys = keys[len(o.group):] {
			if alike := o.gather(keys, index); alike > len(o.group) {
				// Two users share the part of the hash that was sorted on.
				slices.SortFunc(keys[:alike], func(a, b uint64) int {
					a, b = a&index, b&index
					return cmp.Or(cmp.Compare(o.hashes[a], o.hashes[b]), strings.Compare(o.histories[a].User, o.histories[b].User), cmp.Compare(a, b))
				})
				o.gather(keys, index)
			}
			if o.rest = keys; !yield(o.hashes[keys[0]&index], o.group) {
				return
			}
		}
	}
}

func (o *UserOrder) indexMask() uint64 { return 1<<bits.Len(uint(len(o.hashes))) - 1 }

// Position returns how many histories were added before one of those that Drain has just yielded.
func (o *UserOrder) Position(i int) int { return int(o.rest[i] & o.indexMask()) }

// sort makes the keys. Hashes are spread evenly, so dealing them into as many piles leaves little to compare.
func (o *UserOrder) sort(index uint64) {
	if o.keys = append(o.keys[:0], o.hashes...); len(o.keys) == 0 {
		return
	}
	least := slices.Min(o.hashes) &^ index
	shift := max(bits.Len64(slices.Max(o.hashes)-least)-bits.Len64(index), bits.Len64(index))
	o.ends = append(o.ends[:0], make([]uint32, index+2)...)
	for _, hash := range o.hashes {
		o.ends[(hash-least)>>shift+1]++
	}
	for pile := range o.ends[1:] {
		o.ends[pile+1] += o.ends[pile]
	}
	for i, hash := range o.hashes {
		end := &o.ends[(hash-least)>>shift]
		o.keys[*end] = hash&^index | uint64(i)
		*end++
	}
	start := uint32(0)
	for _, end := range o.ends {
		if pile := o.keys[start:end]; !slices.IsSorted(pile) {
			slices.Sort(pile)
		}
		start = end
	}
}

// gather puts the first user's leading histories in group, and returns how many keys start alike.
func (o *UserOrder) gather(keys []uint64, index uint64) (alike int) {
	o.group = append(o.group[:0], o.histories[keys[0]&index])
	for alike = 1; alike < len(keys) && keys[alike]&^index == keys[0]&^index; alike++ {
		if next := &o.histories[keys[alike]&index]; len(o.group) == alike && next.User == o.group[0].User {
			o.group = append(o.group, *next)
		}
	}
	return alike
}
