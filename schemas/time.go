package schemas

import (
	"fmt"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	"github.com/segmentio/encoding/iso8601"
)

// DayMillis is the length of a day in UTC.
const DayMillis = 24 * 60 * 60 * 1000

// Day is a calendar day, counted from 1970-01-01.
type Day int32

// DayOf returns the day on which an instant falls in a time zone.
func DayOf(instant int64, zone *time.Location) Day {
	local := instant
	if zone != time.UTC {
		_, offset := time.UnixMilli(instant).In(zone).Zone()
		local += int64(offset) * 1000
	}
	if local < 0 {
		local -= DayMillis - 1
	}
	return Day(local / DayMillis)
}

func (d Day) String() string { return time.UnixMilli(int64(d) * DayMillis).UTC().Format(time.DateOnly) }

// ParseDay reads a date such as 2027-01-02.
func ParseDay(text string) (Day, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, Invalid.Errorf("%.40q is not a day such as 2027-01-02", text)
	}
	return DayOf(t.UnixMilli(), time.UTC), nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Day) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDay(string(text))
	return err
}

// A Unix time below this is in seconds (before the year 5138), and from it in milliseconds (after 1973).
var firstMillis = udecimal.MustParse("100000000000")

// lastMillis is the end of the year 9999, past which RFC 3339 cannot print a time.
const lastMillis = 253402300799999

// zonedLayouts are RFC 3339, and the offsets that strftime, PostgreSQL and BigQuery write.
var zonedLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05UTC"}

// ParseTime reads RFC 3339, or Unix seconds or milliseconds.
func ParseTime(text string) (int64, error) {
	if t, err := iso8601.Parse(text); err == nil {
		return t.UnixMilli(), nil
	}
	if number, ok := ParseNumber(text); ok {
		if number.LessThan(firstMillis) {
			number = number.Mul64(1000)
		}
		instant, err := number.Floor().Int64()
		if err != nil || instant > lastMillis || instant < -lastMillis {
			return 0, fmt.Errorf("time %.40q is too large for Unix seconds or milliseconds: divide microseconds by 1,000", text)
		}
		return instant, nil
	}
	// RFC 3339 also allows small letters, and a space for the T. Another may stand before the zone.
	relaxed := strings.ReplaceAll(strings.ToUpper(strings.TrimSpace(text)), " ", "")
	if date := len(time.DateOnly); len(relaxed) > date && relaxed[date] != 'T' {
		relaxed = relaxed[:date] + "T" + relaxed[date:]
	}
	for _, layout := range zonedLayouts {
		if t, err := time.Parse(layout, relaxed); err == nil {
			return t.UnixMilli(), nil
		}
	}
	if _, err := time.Parse(time.RFC3339, relaxed+"Z"); err == nil {
		return 0, fmt.Errorf("time %.40q has no zone: end it with Z for UTC, or with an offset such as +03:00", text)
	}
	return 0, fmt.Errorf("time %.40q is neither RFC 3339 with a zone, such as 2027-01-02T10:00:00Z, nor Unix seconds or milliseconds", text)
}

// Instant is a Unix millisecond that prints as RFC 3339 in UTC, with milliseconds where it has any.
type Instant int64

// Append appends the instant's text.
func (i Instant) Append(dst []byte) []byte {
	dst = time.UnixMilli(int64(i)).UTC().AppendFormat(dst, time.RFC3339)
	if millis := (i%1000 + 1000) % 1000; millis != 0 {
		dst = append(dst[:len(dst)-1], '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10), 'Z')
	}
	return dst
}

func (i Instant) String() string { return string(i.Append(nil)) }

// MarshalText implements encoding.TextMarshaler.
func (i Instant) MarshalText() ([]byte, error) { return i.Append(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *Instant) UnmarshalText(text []byte) error {
	instant, err := ParseTime(string(text))
	*i = Instant(instant)
	return err
}
