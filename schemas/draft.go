package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// EventKeys are the keys of an event that hold one value.
var EventKeys = []string{
	"user", "time", "id", "source", "event", "url", "title", "referrer", "ua", "ip", "country", "region", "city", "consent",
}

// maxPropsBytes bounds flattened props: nesting repeats names, so they can outgrow their event.
const maxPropsBytes = 4 * MaxEventBytes

// Draft is an event as some door received it, before it is checked. Every format
// fills a draft, so that an event is the same whichever it came in.
type Draft struct {
	// Its Located is the place that an archive had looked up, when it still had the whole address.
	Fact
	Consent string

	time       string
	props      [][2]string
	propsBytes int
	encoded    []byte
}

// Reset empties the draft. The event that Finish last returned is no longer valid.
func (d *Draft) Reset() { *d = Draft{props: d.props[:0], encoded: d.encoded[:0]} }

// Slot returns where the value of one of EventKeys goes, or nil for another key.
func (d *Draft) Slot(key string) *string {
	switch key {
	case "user":
		return &d.User
	case "time":
		return &d.time
	case "id":
		return &d.ID
	case "source":
		return &d.Source
	case "event":
		return &d.Name
	case "url":
		return &d.URL
	case "title":
		return &d.Title
	case "referrer":
		return &d.Referrer
	case "ua":
		return &d.UA
	case "ip":
		return &d.IP
	case "country":
		return &d.Country
	case "region":
		return &d.Region
	case "city":
		return &d.City
	case "consent":
		return &d.Consent
	}
	return nil
}

// AddProp gives a property one more value.
func (d *Draft) AddProp(name, value string) error {
	if d.propsBytes += len(name) + len(value); d.propsBytes > maxPropsBytes {
		return errors.New("props are larger than 256 KiB with their names written out")
	}
	if value != "" {
		d.props = append(d.props, [2]string{name, value})
	}
	return nil
}

// Consents reports whether the event may be kept by anybody. A TCF string says yes only to some vendors.
func (d *Draft) Consents() bool {
	return d.Consent == "" || d.Consent == "1" || strings.EqualFold(d.Consent, "true")
}

// Finish checks the draft and completes its Event. defaultTime is for an event that has none;
// zero means that it must have one. It returns the whole address, which the event has only cut.
func (d *Draft) Finish(defaultTime int64) (address netip.Addr, err error) {
	if err := CheckUser(d.User); err != nil {
		return address, err
	}
	if d.Time = defaultTime; d.time != "" {
		if d.Time, err = ParseTime(d.time); err != nil {
			return address, err
		}
	} else if defaultTime == 0 {
		return address, errors.New("time is missing: a file must give each event's time")
	}
	if d.IP != "" {
		if address, d.IP, err = cutAddress(d.IP); err != nil {
			return address, err
		}
	}
	d.Source, d.Name = cmp.Or(d.Source, DefaultSource), cmp.Or(d.Name, DefaultName)
	if len(d.props) > 0 {
		slices.SortStableFunc(d.props, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
		for _, prop := range d.props {
			d.encoded = AppendText(AppendText(d.encoded, prop[0]), prop[1])
		}
		d.Props = Props(view(d.encoded))
	}
	return address, nil
}

var placeholders = []string{"", "-", "null", "undefined", "00000000-0000-0000-0000-000000000000", "00000000000000000000000000000000"}

// CheckUser says why text cannot be a user's id, if it cannot.
func CheckUser(user string) error {
	if user == "" {
		return errors.New("user is missing")
	}
	if len(user) > MaxUserBytes {
		return fmt.Errorf("user is longer than %d bytes", MaxUserBytes)
	}
	trimmed := strings.TrimSpace(user)
	for _, placeholder := range placeholders {
		if len(trimmed) == len(placeholder) && strings.EqualFold(trimmed, placeholder) {
			return fmt.Errorf("user %q is a placeholder, not an id", user)
		}
	}
	return nil
}

// cutAddress parses an address, with or without a port, and cuts it to /24 or /48.
func cutAddress(text string) (whole netip.Addr, cut string, err error) {
	text = strings.TrimSpace(text)
	if whole, err = netip.ParseAddr(text); err != nil {
		withPort, err := netip.ParseAddrPort(text)
		if err != nil {
			return whole, "", errors.New("ip is not an IPv4 or IPv6 address") // not quoted: it would be logged uncut
		}
		whole = withPort.Addr()
	}
	whole = whole.Unmap().WithZone("")
	bits := 48
	if whole.Is4() {
		bits = 24
	}
	return whole, netip.PrefixFrom(whole, bits).Masked().Addr().String(), nil
}
