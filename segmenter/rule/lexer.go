package rule

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	wordToken             // a keyword, field or segment
	numberToken           // anything that starts like a number, windows included
	stringToken           // its text is unquoted
	symbolToken
	badToken // its text says what is wrong
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

// is reports whether the token is a symbol, or a keyword in any letter case.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end of the rule"
	}
	return fmt.Sprintf("%.40q", t.text)
}

func isNameRune(r rune) bool { return IsWordRune(r) || r == '_' || r == '-' || r == '.' }

// scan returns the first token at or after an offset, and the offset after it.
func scan(text string, offset int) (token, int) {
	rest := strings.TrimLeftFunc(text[offset:], unicode.IsSpace)
	offset = len(text) - len(rest)
	take := func(kind tokenKind, size int) (token, int) { return token{kind, rest[:size], offset}, offset + size }
	bad := func(message string) (token, int) { return token{badToken, message, offset}, len(text) }
	run := func(in func(rune) bool) int { return len(rest) - len(strings.TrimLeftFunc(rest, in)) }

	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return take(endToken, 0)
	case strings.ContainsRune("0123456789-+.", first):
		return take(numberToken, run(func(r rune) bool { return isNameRune(r) || r == '+' }))
	case isNameRune(first):
		return take(wordToken, run(isNameRune))
	case strings.ContainsRune("()[],*", first):
		return take(symbolToken, 1)
	case strings.ContainsRune("=!<>&|", first):
		return take(symbolToken, run(func(r rune) bool { return strings.ContainsRune("=!<>&|", r) }))
	case first == '"':
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case '\\':
				i++
			case '"':
				value, ok := unquote(rest[:i+1])
				if !ok {
					return bad(`this is not a JSON string: write a backslash as \\ and a line break as \n`)
				}
				return token{stringToken, value, offset}, offset + i + 1
			}
		}
		return bad("this string has no closing quote")
	case strings.ContainsRune("'‘’“”„«»`", first):
		return bad(`put text in straight double quotes, as in "text"`)
	}
	return bad(fmt.Sprintf("unexpected character %q", first))
}

// unquote reads a JSON string. Most have no escape, and need no decoder.
func unquote(quoted string) (string, bool) {
	if !strings.ContainsFunc(quoted, func(r rune) bool { return r < ' ' || r == '\\' || r == utf8.RuneError }) {
		return quoted[1 : len(quoted)-1], true
	}
	var text string
	err := json.Unmarshal([]byte(quoted), &text)
	return text, err == nil
}
