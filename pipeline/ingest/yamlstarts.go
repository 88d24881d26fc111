package ingest

import (
	"iter"
	"slices"
	"strings"
)

// otherBreaks keeps each offset as it is.
var otherBreaks = strings.NewReplacer("\u0085", " \n", "\u2028", "  \n", "\u2029", "  \n")

// yamlStarts yields starts of a YAML text, each with the brackets that close it: the first after some
// number of indicators, such as "-" and ",", and each later one after four times as many.
// The library has no way to stop within a document. This skims it, so a cut may be wrong.
func yamlStarts(text string, indicators int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if len(text) < indicators {
			return
		}
		s := skimmer{text: otherBreaks.Replace(text), key: -1, parent: -1}
		for seen, wanted := 1, indicators; s.pastIndicator(); seen++ {
			if seen < wanted {
				continue
			}
			closers := slices.Clone(s.closers)
			slices.Reverse(closers)
			if wanted *= 4; !yield(text[:s.at] + " " + string(closers)) {
				return
			}
		}
	}
}

// skimmer tells YAML's structure from its scalars and comments.
type skimmer struct {
	text     string
	at, line int    // offsets
	closers  []byte // of the open brackets
	key      int    // the column at which a key would have started on this line, or -1
	parent   int    // the column of the last "-" or key: a scalar goes on in the lines that are indented more
}

// pastIndicator moves past the next character that adds a node or two, if there is one.
func (s *skimmer) pastIndicator() bool {
	for s.at < len(s.text) {
		c, column, inFlow := s.text[s.at], s.at-s.line, len(s.closers) > 0
		s.at++
		switch {
		case c == '\n':
			s.line, s.key = s.at, -1
		case c == ' ' || c == '\t':
		case c == '#':
			s.skipTo("\n")
		case c == '-' && column == 0 && strings.HasPrefix(s.text[s.at:], "--") && s.isBlank(s.at+2):
			s.at, s.parent = s.at+2, -1
		case c == ',' || inFlow && (c == ':' || c == '?'):
			return true
		case (c == '-' || c == ':' || c == '?') && s.isBlank(s.at):
			if s.parent = column; s.key >= 0 {
				s.parent, s.key = s.key, -1
			}
			return true
		case c == '[':
			s.closers = append(s.closers, ']')
			return true
		case c == '{':
			s.closers = append(s.closers, '}')
			return true
		case c == ']' || c == '}':
			s.closers = s.closers[:max(len(s.closers)-1, 0)]
		default:
			if s.key < 0 {
				s.key = column
			}
			s.skipWord(c, inFlow)
		}
	}
	return false
}

// skipWord moves past the rest of a scalar, tag, anchor or alias.
func (s *skimmer) skipWord(first byte, inFlow bool) {
	switch first {
	case '!':
		s.skipTo(" \t\n")
	case '&', '*':
		s.skipTo(" \t\n,:?]}")
	case '\'': // a doubled quote passes for the start of another scalar
		s.skipTo("'")
		s.at++
	case '"':
		for s.skipTo(`"\`) == '\\' {
			s.at += 2
		}
		s.at++
	case '|', '>':
		for more := true; more; {
			more = s.skipTo("\n") != 0 && s.goesOn(false)
		}
	default:
		s.skipPlain(inFlow)
	}
}

func (s *skimmer) skipPlain(inFlow bool) {
	ends := "\n:#"
	if inFlow {
		ends += ",?[]{}"
	}
	for {
		switch c := s.skipTo(ends); {
		case c == '\n' && s.goesOn(inFlow):
		case c == ':' && !s.isBlank(s.at+1), c == '#' && !s.isBlank(s.at-1):
			s.at++
		default:
			return
		}
	}
}

// goesOn moves from a line's end into the next line, if that belongs to the scalar at hand.
func (s *skimmer) goesOn(inFlow bool) bool {
	line := s.text[s.at+1:]
	rest := strings.TrimLeft(line, " ")
	if !inFlow && len(line)-len(rest) <= s.parent && !strings.HasPrefix(rest, "\n") {
		return false
	}
	s.at++
	s.line = s.at
	return true
}

// skipTo moves to the next of some characters and returns it, or to the end and returns zero.
func (s *skimmer) skipTo(characters string) byte {
	if i := strings.IndexAny(s.text[min(s.at, len(s.text)):], characters); i >= 0 {
		s.at += i
		return s.text[s.at]
	}
	s.at = len(s.text)
	return 0
}

func (s *skimmer) isBlank(at int) bool {
	return at >= len(s.text) || s.text[at] == ' ' || s.text[at] == '\t' || s.text[at] == '\n'
}
