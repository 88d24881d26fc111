package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shoal/schemas"
	"shoal/segmenter"
)

// checkSegments reads a file and checks its rules, as apply does.
func checkSegments(text string) ([]schemas.Definition, error) {
	file, err := ReadSegments("s.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	var rules segmenter.RuleSet
	for _, definition := range file.Definitions {
		rules.Segments = append(rules.Segments, schemas.Segment{Definition: definition})
	}
	settings := segmenter.Settings{Retention: 90 * schemas.DayMillis, Zone: time.UTC}
	return file.Definitions, file.Locate(rules.Revise(settings, nil, new(schemas.Revision)))
}

func TestReadSegments(t *testing.T) {
	definitions, err := checkSegments(`# Ours
segments:
  - id: a               # a comment
    name: Рыбаки
    iab: 0643
    hidden: true
    rule: &any count(*, 1d) > 0  # and so is this
  - {id: b, rule: *any}
---
segments:
  - id: c
    rule: |
      count(title = "No: #1", 1d) > 0
      and a
`)
	require.NoError(t, err)
	require.Equal(t, []schemas.Definition{
		{ID: "a", Name: "Рыбаки", IAB: "0643", Hidden: true, Rule: "count(*, 1d) > 0"},
		{ID: "b", Rule: "count(*, 1d) > 0"},
		{ID: "c", Rule: "count(title = \"No: #1\", 1d) > 0\nand a"},
	}, definitions)
}

const firstSegment = "segments:\n- id: a\n  name: Ёрш\n  rule: count(*, 1d) > 0\n- id: b\n  "

// In each file, ‸ stands before the spot.
var segmentMistakes = [][2]string{
	{firstSegment + `rule: count(title = "ёрш" or ‸sity = "x", 1d) > 0`, `did you mean "city"?`},
	{firstSegment + "rule: a and\n    a or\n\n    ‸c\n", `unknown segment "c"`},
	{firstSegment + "rule: a and‸  # to do\n", "found the end of the rule"},
	{firstSegment + "rule: &a a or ‸c", `unknown segment "c"`},
	{firstSegment + `rule: 'count(title = "ёрш''s" or title = ‸''x'', 1d) > 0'`, "straight double quotes"},
	{firstSegment + `rule: "count(title = \"\u0451\\\\\" or\n\tnot \` + "\n" + `    \ ‸sity = \"x\", 1d) > 0"`, `did you mean "city"?`},
	{firstSegment + "rule: | # a or c\n\n    a or\n      count(title = \"ёрш\", ‸1y) > 0\n", "expected a window"},
	{firstSegment + "rule: >-\n    count(title = \"ёрш\",\n    1d) > 0\n\n    or ‸c\n", `unknown segment "c"`},
	{firstSegment + "rule: a and ‸b", "b"},
	{`segments: [{name: Ёрш, id: a, rule: not ‸c}]`, `unknown segment "c"`},

	{firstSegment + `rule: count(title = "No ‸#1", 1d) > 0`, `after "rule: |"`},
	{firstSegment + `rule: count(title = ‸"No #1", 1d)`, `YAML drops what follows " #"`},
	{firstSegment + `rule: a ‸#or count(*, 7d) > 0`, `YAML drops what follows " #"`},
	{firstSegment + "rule: a\n    or a ‸# and not a", `YAML drops what follows " #"`},
	{firstSegment + `rule: ‸! a`, `write "not"`},
	{firstSegment + `‸rules: a`, `did you mean "rule"?`},
	{firstSegment + "rule: a\n  ‸rule: a", "rule is given twice"},
	{firstSegment + "hidden: ‸maybe", "hidden is true or false"},
	{firstSegment + "rule: ‸[a]", "rule must be text"},
	{firstSegment + "name: caf‸\xe9", "not valid UTF-8"},
	{firstSegment + "rule: a\n- id: ‸a\n  rule: b", "defined twice"},
	{"segments:\n- ‸id: a\n", "has no rule"},
	{"segments:\n- id: ‸Anglers\n", "must be a small letter"},
	{"‸- id: a\n", "expected the keys segments"},
	{"segments:\n‸\t- id: a\n", "indent with spaces"},
	{"segments:\n- id: a\n‸  rule: last(title, *, 1d) = \"No: 1\"\n", `after "rule: |"`},
}

func TestMistakesPointIntoTheFile(t *testing.T) {
	for _, mistake := range segmentMistakes {
		before, after, _ := strings.Cut(mistake[0], "‸")
		line, column := 1+strings.Count(before, "\n"), 1+utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
		file := before + after
		for _, saved := range []string{file, byteOrderMark + strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", "\r")} {
			_, err := checkSegments(saved)
			require.True(t, schemas.IsRefusal(err), "%q: %v", saved, err)
			assert.ErrorContains(t, err, fmt.Sprintf("s.yaml:%d:%d: ", line, column), "%q", saved)
			assert.ErrorContains(t, err, mistake[1])
		}
	}
}

func TestYAMLErrorsNameTheirLikelyCause(t *testing.T) {
	for file, hint := range map[string]string{
		"# nothing\n": "the file is empty", "```yaml\nsegments:\n```\n": "remove the ``` lines", "segments:\n- id:\u00a0a\n  rule: b\n": "no-break space",
	} {
		_, err := checkSegments(file)
		require.ErrorContains(t, err, hint)
	}
}

// everyStyle hides indicators in each kind of scalar and comment.
const everyStyle = `# [a, "b
segments:
  - id: a # it's {
    name: it's [a, "b
      - c, [d
    rule: &r !!str count(x in [1,2], 1d) > 0
  - rule: |
      [a: "

      - b, {
    "id": b
  - {id: c, name: 'it''s ], # "', rule: "\" }, \\", hidden, iab: it's#1
    more}
  - ? id
    : d
    rule: *r
--- {"segments":[{"id":"e","rule":*r}, # ]
  {id: f, rule: a:b}]}
---
`

func TestEveryStartOfAFileIsYAMLAndNoneRefusesIt(t *testing.T) {
	whole, err := ReadSegments("s.yaml", []byte(everyStyle))
	require.NoError(t, err)
	const indicators = 34
	for cut := 1; cut <= indicators+1; cut++ {
		starts := slices.Collect(yamlStarts(everyStyle, cut))
		require.Equal(t, cut <= indicators, len(starts) > 0, cut)
		probed, err := readSegments("s.yaml", []byte(everyStyle), cut)
		require.NoError(t, err)
		require.Equal(t, whole.Definitions, probed.Definitions)
		for _, start := range starts {
			_, err := probed.read(start)
			require.NotContains(t, fmt.Sprint(err), "not valid YAML", start)
		}
	}
}

func TestAMistakeEndsTheReadingOfALargeFile(t *testing.T) {
	for start, item := range map[string]string{
		"segments: [": "a,", "segments: [{": "a,", "segments: [{name: [[": `"",`, "segments:\n": "-\n", "segments:\u2028": "-\u2028",
		"segments:\n- ": "? a\n  ", "segments:\n- name: |\n    '\n": "- {}\n", "": "a:\n", "{": `"a":[],`,
	} {
		// To read as far as the last character would give a syntax error.
		_, err := readSegments("s.yaml", []byte(everyStyle+start+strings.Repeat(item, 1000)+"@"), 10)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "not valid YAML", "%q", start)
	}
}

func TestPlacesInLongLinesAndShortOnes(t *testing.T) {
	text := strings.Repeat("ё", 300) + strings.Repeat("\n", 300) + "a\u2028b"
	places := placesOf(text)
	for want, place := range map[int][2]int{0: {0, 1}, 128: {1, 65}, 598: {1, 300}, 601: {2, 1}, 900: {301, 1}, 904: {302, 1}, len(text): {303, 1}} {
		assert.Equal(t, want, places.offset(place[0], place[1]), place)
	}
}

func FuzzReadSegments(f *testing.F) {
	f.Add(everyStyle)
	for _, mistake := range segmentMistakes {
		f.Add(strings.Replace(mistake[0], "‸", "", 1))
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := checkSegments(file); err != nil {
			require.True(t, schemas.IsRefusal(err), err)
			require.NotContains(t, err.Error(), "PANIC=") // as fmt reports one in an Error method
		}
		whole, wholeErr := ReadSegments("s.yaml", []byte(file))
		probed, err := readSegments("s.yaml", []byte(file), 1+len(file)%16)
		if require.Equal(t, wholeErr == nil, err == nil, err); err == nil {
			require.Equal(t, whole.Definitions, probed.Definitions)
		}
	})
}

func TestAliasesCountTowardTheLimit(t *testing.T) {
	text := "segments:\n  - id: s0\n    rule: &long count(title = \"" + strings.Repeat("x", 1<<20-100) + "\", 1d) > 0\n"
	for i := 1; i < 16; i++ {
		text += fmt.Sprintf("  - {id: s%d, rule: *long}\n", i)
	}
	_, err := ReadSegments("s.yaml", []byte(text))
	require.NoError(t, err)
	_, err = ReadSegments("s.yaml", []byte(text+"  - {id: s16, rule: *long}\n"))
	require.ErrorContains(t, err, "with its aliases written out")
}
