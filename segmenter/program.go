package segmenter

import (
	"time"

	"shoal/schemas"
	"shoal/segmenter/rule"
)

// Settings are what a rule's meaning depends on, besides the topics table.
type Settings struct {
	Retention int64 // milliseconds
	Zone      *time.Location
}

// Program is compiled rules, with what is equal shared. It never changes, and is safe for concurrent use.
type Program struct {
	settings Settings
	fields   []*field
	tests    []test
	filters  []filter
	tracks   []track
	terms    []term

	families     [][]int32 // the fields that have tests; those with one origin are together
	openFilters  []int32   // the filters that match while no test passes, such as `*`
	trackNumbers map[uint64]int32
	revisions    map[schemas.Revision]bool
	defaults     []int32 // the segments that hold for a user with no matching event

	// Not a sync.Pool: that would drop a folder, and the hosts it has learnt, at each collection.
	folders chan *Folder
}

// test is a test in some filter. Its field's index answers it, unless it has a check.
type test struct {
	field int32
	check check
	wakes []int32 // filters that may match once it passes
}

type filter struct {
	logic  *node
	tracks []int32
}

// trackKind says what a track notes of each match, beside its time.
type trackKind byte

const (
	timesTrack  trackKind = iota // nothing
	eventsTrack                  // key: the event's identity
	daysTrack                    // key: its calendar day
	valuesTrack                  // key: a value of the field, with an entry for each
	sumTrack                     // key: the event's identity; value: its amount
	lastTrack                    // value: the field's values
)

// keyed reports whether only the newest entry of each key counts.
func (k trackKind) keyed() bool { return k != timesTrack && k != lastTrack }

// track is the evidence that all conditions of one kind, field and filter share.
type track struct {
	kind        trackKind
	field       int32
	fingerprint uint64
	window      int64   // the longest of its conditions'
	keep        int     // how many old entries can still decide one of them
	wakes       []int32 // the conditions on it that some segment watches

	// A last track also finds which of its conditions a value passes.
	index   testIndex
	checked []int32
}

// The program's first track and term tell whether a user is known.
const knownTrack, knownTerm = 0, 0

// term is something that is true or false of a user at each instant: a condition or a segment.
// What every fold reads comes first, to share a line of the processor's cache.
type term struct {
	idle     bool             // its value for a user with no evidence
	revision schemas.Revision // of a segment
	logic    *node            // of a segment
	wakes    []int32          // segments that may leave their default once it leaves its own

	// A condition has these.
	tracks   []int32
	window   int64
	twice    int // twice the limit of a count, and odd if that is not whole
	fn       rule.Func
	outcomes rule.Outcomes
	limit    schemas.Number
	check    check // of a `last` that its track's index cannot answer

	fingerprint uint64
	source      rule.Expr
}

// HasDefaults reports whether any segment holds for users with no matching event.
func (p *Program) HasDefaults() bool { return len(p.defaults) > 0 }
