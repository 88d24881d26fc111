package segmenter

import (
	"slices"

	"shoal/segmenter/enrich"
	"shoal/segmenter/rule"
)

// testIndex finds, among any number of tests of one field, those that its values pass.
// It takes the text tests that name what they look for: =, in, contains, starts and has.
type testIndex struct {
	present []int32 // passed by any value
	equal   map[string][]int32
	text    patterns
	stems   patterns
}

// indexable reports whether a testIndex can take the test. The others are checks.
func indexable(test *rule.Test) bool {
	switch test.Op {
	case rule.Contains, rule.Starts, rule.Has:
		return true
	case rule.Equal:
		for _, value := range test.Values {
			if value.IsNumber {
				return false
			}
		}
		return test.Field.Name != "time"
	default:
		return false
	}
}

func (x *testIndex) add(id int32, test *rule.Test, f *field) {
	var stemmer enrich.Stemmer
	for _, value := range test.Values {
		switch text := f.literal(test.Op, value.Text); {
		case test.Op == rule.Equal:
			if x.equal == nil {
				x.equal = map[string][]int32{}
			}
			x.equal[text] = append(x.equal[text], id)
		case text == "":
			x.present = append(x.present, id)
		case test.Op == rule.Has:
			x.stems.add(string(stemmer.Append(nil, text)), seeker{test: id})
		default:
			x.text.add(text, seeker{test: id, atStart: test.Op == rule.Starts})
		}
	}
}

func (x *testIndex) build() error {
	if err := x.text.build(); err != nil {
		return err
	}
	return x.stems.build()
}

// textSpace is the working memory of testIndex.appendPassed.
type textSpace struct {
	stemmer enrich.Stemmer
	text    []byte
}

// appendPassed appends the tests that some value passes. One may occur twice.
func (x *testIndex) appendPassed(dst []int32, values []string, space *textSpace) []int32 {
	if len(values) == 0 {
		return dst
	}
	dst = append(dst, x.present...)
	if x.equal == nil && x.text.automaton == nil && x.stems.automaton == nil {
		return dst
	}
	for _, value := range values {
		value = enrich.Fold(value)
		dst = append(dst, x.equal[value]...)
		if x.text.automaton != nil {
			space.text = append(slices.Grow(space.text[:0], len(value)+wordBytes), value...)
			dst = x.text.appendFound(dst, space.text)
		}
		if x.stems.automaton != nil {
			space.text = space.stemmer.Append(space.text[:0], value)
			dst = x.stems.appendFound(dst, space.text)
		}
	}
	return dst
}
