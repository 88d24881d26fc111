package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Field names something about an event. Key is the NAME of props.NAME and query.NAME.
type Field struct{ Name, Key string }

// Fields lists the fields that take no key.
var Fields = []string{
	"event", "source", "title", "country", "region", "city", "url", "referrer", "path", "host", "site",
	"referrer_site", "time", "hour", "weekday", "topic", "device", "os", "browser",
}

// Weekdays are the values of the field weekday, in the order of time.Weekday.
var Weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// closedFields have few values, so any other in a rule is a slip.
var closedFields = map[string][]string{
	"weekday": Weekdays,
	"device":  {"desktop", "mobile", "tablet", "tv", "bot"},
}

// TimeSpan returns the instants [from, to) that a literal of the field time stands for:
// a whole day in the zone for a date, and one millisecond for RFC 3339.
func TimeSpan(text string, zone *time.Location) (from, to int64, ok bool) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.UnixMilli(), t.UnixMilli() + 1, true
	}
	day, err := time.Parse(time.DateOnly, text)
	return dayStart(day, zone), dayStart(day.AddDate(0, 0, 1), zone), err == nil
}

func dayStart(day time.Time, zone *time.Location) int64 {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start.UnixMilli()
}

// Pattern compiles the literal of `matches`.
func Pattern(text string) (*regexp.Regexp, error) { return regexp.Compile("(?i)" + text) }

// IsWordRune reports whether `has` takes r as part of a word.
func IsWordRune(r rune) bool {
	return 'a' <= r && r <= 'z' || unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

// objection says why a field cannot be tested so, or is empty if it can.
func objection(field Field, op Op, value Value) string {
	if field.Name == "time" {
		if _, _, ok := TimeSpan(value.Text, time.UTC); !ok || !op.compares() {
			return `compare time by = != < <= > >= with a date or an RFC 3339 string, such as "2027-01-02"`
		}
		return ""
	}
	known := closedFields[field.Name]
	switch op {
	case Equal, NotEqual:
		if known != nil && !slices.Contains(known, strings.ToLower(value.Text)) {
			return fmt.Sprintf("%s is one of %s", field.Name, strings.Join(known, ", "))
		}
	case Contains, Starts, Has, Matches:
		return textObjection(op, value)
	default:
		if known != nil {
			return fmt.Sprintf("%s has no order: list its values with in", field.Name)
		}
		if !value.IsNumber {
			return fmt.Sprintf("%s needs a number, without quotes", op)
		}
	}
	return ""
}

func textObjection(op Op, value Value) string {
	switch {
	case value.IsNumber: // 007 would be looked for as 7
		return fmt.Sprintf("%s needs text, in double quotes", op)
	case op == Has && !strings.ContainsFunc(value.Text, IsWordRune):
		return "has needs a word; use contains for other text"
	case op == Matches:
		if _, err := Pattern(value.Text); err != nil {
			return strings.Replace(err.Error(), "(?i)", "", 1)
		}
	}
	return ""
}
