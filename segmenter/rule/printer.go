package rule

import (
	"fmt"
	"strings"

	"shoal/schemas"
)

// Stored evidence is known by a hash of this text: a change here is a change of format.

func (e And) String() string       { return join(e, " and ") }
func (e Or) String() string        { return join(e, " or ") }
func (Any) String() string         { return "*" }
func (r Reference) String() string { return r.Segment }

func (e Not) String() string {
	switch e.Expr.(type) {
	case And, Or:
		return "not (" + e.Expr.String() + ")"
	}
	return "not " + e.Expr.String()
}

func join(parts []Expr, separator string) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.String()
		if _, looser := part.(Or); looser && separator == " and " {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	return strings.Join(texts, separator)
}

func (t *Test) String() string { return t.Field.String() + " " + t.comparison() }

func (t *Test) comparison() string {
	if len(t.Values) == 1 {
		return string(t.Op) + " " + t.Values[0].String()
	}
	op, texts := t.Op, make([]string, len(t.Values))
	if op == Equal {
		op = "in"
	}
	for i, value := range t.Values {
		texts[i] = value.String()
	}
	return string(op) + " [" + strings.Join(texts, ", ") + "]"
}

func (c *Condition) String() string {
	arguments := join(c.Filters, ", ") + ", " + schemas.FormatSpan(c.Window)
	if c.Func.ReadsField() {
		arguments = c.Field.String() + ", " + arguments
	}
	if c.Func == Sequence {
		return string(c.Func) + "(" + arguments + ")"
	}
	return string(c.Func) + "(" + arguments + ") " + c.comparison()
}

func (f Field) String() string {
	switch {
	case f.Key == "":
		return f.Name
	case strings.TrimLeftFunc(f.Key, isNameRune) != "":
		return f.Name + "." + quote(f.Key)
	}
	return f.Name + "." + f.Key
}

func (v Value) String() string {
	if v.IsNumber {
		return v.Text
	}
	return quote(v.Text)
}

// quote writes a JSON string with the fewest escapes, so that the text never varies with a library.
func quote(text string) string {
	quoted := append(make([]byte, 0, 64), '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
