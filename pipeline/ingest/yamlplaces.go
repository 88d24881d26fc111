package ingest

import (
	"sort"
	"unicode/utf8"
)

// yamlPlace is a place in a text, with its line and column as YAML counts them.
type yamlPlace struct{ line, column, offset int }

func (p yamlPlace) before(line, column int) bool {
	return p.line < line || p.line == line && p.column < column
}

func (p yamlPlace) next(text string) yamlPlace {
	r, size := utf8.DecodeRuneInString(text[p.offset:])
	if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
		return yamlPlace{p.line + 1, 1, p.offset + size}
	}
	return yamlPlace{p.line, p.column + 1, p.offset + size}
}

// yamlPlaces finds offsets. Its marks are evenly spaced, as a text may be one long line, or millions of empty ones.
type yamlPlaces struct {
	text  string
	marks []yamlPlace
}

func placesOf(text string) yamlPlaces {
	const spacing = 128
	marks := make([]yamlPlace, 0, len(text)/spacing+1)
	for p := (yamlPlace{1, 1, 0}); p.offset < len(text); p = p.next(text) {
		if p.offset >= len(marks)*spacing {
			marks = append(marks, p)
		}
	}
	return yamlPlaces{text, marks}
}

// offset returns where a line and column are, or the text's end if it has fewer.
func (ps yamlPlaces) offset(line, column int) int {
	later := sort.Search(len(ps.marks), func(i int) bool { return !ps.marks[i].before(line, column) })
	if later == 0 {
		return 0
	}
	p := ps.marks[later-1]
	for p.offset < len(ps.text) && p.before(line, column) {
		p = p.next(ps.text)
	}
	return p.offset
}
