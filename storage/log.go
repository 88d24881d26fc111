package storage

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Stream names a partitioned series of records: on Kafka, the topic NAME.stream.
// One that does not exist is made on first use.
type Stream string

// The pipeline's streams.
const (
	Events  Stream = "events"  // events as JSON, from any producer
	Live    Stream = "live"    // facts accepted over HTTP
	Bulk    Stream = "bulk"    // facts from files and floods: the first of BulkQueues
	Rejects Stream = "rejects" // records that could not be used, with the reason
	Splits  Stream = "splits"  // the parts of backfills and of the nightly job that are left to do
	Changes Stream = "changes" // users' new timelines; need not outlive the stores' last process
)

// BulkQueues are the streams of the bulk lane.
var BulkQueues = []Stream{Bulk, "bulk.2", "bulk.3", "bulk.4", "bulk.5", "bulk.6"}

// IsBulk reports whether a stream is one of BulkQueues.
func (s Stream) IsBulk() bool { return slices.Contains(BulkQueues, s) }

// EventsOf returns a source's own stream, which is like Events.
func EventsOf(source string) Stream { return Events + "." + Stream(source) }

// Source returns the source whose own stream this is, or nothing.
func (s Stream) Source() string {
	if source, own := strings.CutPrefix(string(s), string(EventsOf(""))); own {
		return source
	}
	return ""
}

// MaxRecordBytes bounds a record's key and value together.
const MaxRecordBytes = 900 << 10

// Record is one entry of a stream. Records with equal keys go to one partition.
type Record struct {
	Key, Value []byte

	// The log sets these on reading.
	Time      int64 // when it was published, in Unix milliseconds
	Partition int
	Offset    int64
}

// Offsets gives a position in each partition of a stream: that of the next record.
type Offsets map[int]int64

// Reached reports whether o is at or past the goal in every partition.
func (o Offsets) Reached(goal Offsets) bool {
	for partition, offset := range goal {
		if o[partition] < offset {
			return false
		}
	}
	return true
}

// ErrTrimmed reports that the records asked for are no longer kept.
var ErrTrimmed = errors.New("the log no longer holds those records")

// ErrHold is how a consumer's handler says that it has taken a batch in, but is gathering more before it
// acts. Nothing is committed until it returns nil. If no more is waiting, its next batch is empty.
var ErrHold = errors.New("the batch is held")

// Log carries records from producers to the pipeline's stages, at least once.
type Log interface {
	Store

	Append(ctx context.Context, stream Stream, records []Record) error

	// Consume joins a group, whose members share the stream, and runs until ctx ends or something
	// fails. A new group starts at the oldest record. handle gets one batch at a time: whatever
	// is waiting in the member's partitions, up to about maxBytes, so batches grow with the
	// backlog. A batch is committed once handle returns nil; see also ErrHold and Afterwards. To pause, handle blocks.
	Consume(ctx context.Context, stream Stream, group string, maxBytes int, handle func(context.Context, []Record) error) error

	// Pending counts the records that a group has not committed.
	Pending(ctx context.Context, stream Stream, group string) (int64, error)

	// Await returns once a group has committed every record appended before the call.
	Await(ctx context.Context, stream Stream, group string) error

	// Ends returns the position after the stream's last records.
	Ends(ctx context.Context, stream Stream) (Offsets, error)

	// Follow reads every partition from a position, in no group, until ctx ends or something
	// fails. handle gets each batch with the position after it.
	Follow(ctx context.Context, stream Stream, from Offsets, handle func([]Record, Offsets) error) error
}
