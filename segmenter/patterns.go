package segmenter

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/coregx/ahocorasick"
)

// An automaton takes hundreds of bytes for each byte that it looks for, so it gets only the
// patterns' heads: as long as they can be within these bounds.
const (
	longestHead, shortestHead = 64, 4
	mostHeadBytes             = 128 << 10 // together
)

// patterns finds many substrings in one pass.
type patterns struct {
	added     map[string][]seeker // until it is built
	groups    [][]pattern         // by head, each in order
	automaton *ahocorasick.Automaton
	sieve     *sieve // may be nil
}

type pattern struct {
	text    string
	seekers []seeker
	parent  int // the longest other pattern of its group that it starts with, or -1
}

// seeker is a test that looks for a pattern.
type seeker struct {
	test    int32
	atStart bool
}

func (p *patterns) add(text string, s seeker) {
	if p.added == nil {
		p.added = map[string][]seeker{}
	}
	p.added[text] = append(p.added[text], s)
}

func (p *patterns) build() (err error) {
	if len(p.added) == 0 {
		return nil
	}
	texts := slices.Sorted(maps.Keys(p.added))
	heads := headsOf(texts)
	p.groups = make([][]pattern, len(heads))
	head := 0
	for _, text := range texts {
		if head+1 < len(heads) && text >= heads[head+1] {
			head++
		}
		group := p.groups[head]
		parent := len(group) - 1
		for parent >= 0 && !strings.HasPrefix(text, group[parent].text) {
			parent = group[parent].parent
		}
		p.groups[head] = append(group, pattern{text, p.added[text], parent})
	}
	p.added, p.sieve = nil, newSieve(heads)
	if p.automaton, err = ahocorasick.NewBuilder().AddStrings(heads).Build(); err != nil {
		return fmt.Errorf("indexing %d text patterns: %w", len(texts), err)
	}
	return nil
}

// headsOf returns the distinct heads of sorted texts, in order.
func headsOf(texts []string) (heads []string) {
	heads = slices.Clone(texts)
	for length := longestHead; ; length /= 2 {
		for i, head := range heads {
			heads[i] = head[:min(len(head), length)]
		}
		heads = slices.Compact(heads)
		size := 0
		for _, head := range heads {
			size += len(head)
		}
		if size <= mostHeadBytes || length <= shortestHead {
			return heads
		}
	}
}

func (p *patterns) appendFound(dst []int32, text []byte) []int32 {
	if p.sieve != nil && !p.sieve.passes(text) {
		return dst
	}
	for _, match := range p.automaton.FindAllOverlapping(text) {
		group, rest := p.groups[match.PatternID], text[match.Start:]
		// Every pattern that the rest starts with is the last one that sorts no later, or an ancestor of that.
		at := sort.Search(len(group), func(i int) bool { return group[i].text > string(rest) }) - 1
		for ; at >= 0; at = group[at].parent {
			if wanted := group[at].text; len(wanted) > len(rest) || wanted != string(rest[:len(wanted)]) {
				continue
			}
			for _, s := range group[at].seekers {
				if !s.atStart || match.Start == 0 {
					dst = append(dst, s.test)
				}
			}
		}
	}
	return dst
}
