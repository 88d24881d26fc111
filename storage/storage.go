// Package storage defines the six stores that the pipeline runs on. Each interface is shaped
// for batches, and has an embedded driver and a cluster driver in the packages below this one.
//
// These hold for every method unless it says otherwise:
//   - It is safe for concurrent use.
//   - A write that returns nil is durable, but see SyncLater. After an error, any part of it may have taken
//     effect, and repeating it is safe.
//   - It keeps nothing that it was given, so the caller may reuse those buffers after a success.
//   - What it returns is the caller's. What it passes to a callback is valid until that returns,
//     and an error from the callback ends the call and is returned.
package storage

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// ErrConflict reports a compare-and-set that lost to another writer.
var ErrConflict = errors.New("changed by another writer")

// Store is what all six have in common.
type Store interface {
	// Check tries the store. Its error says what is wrong and how to fix it.
	Check(ctx context.Context) error
	Close() error
}

// Options is what a cluster driver needs beside its URL.
type Options struct {
	// Name starts the names of topics, tables and keys, so that deployments can share servers.
	// It is a letter and up to 47 letters, digits, _ or -.
	Name string
	// Retention is how long Facts keeps a fact after its time. Zero, under a pinned clock, is for ever.
	Retention time.Duration
	Logger    *slog.Logger
}

// Stores is one of each. Those that a process has no use for are nil.
type Stores struct {
	Log      Log
	Facts    Facts
	Profiles Profiles
	Counts   Counts
	Archive  Archive
	Catalog  Catalog
}
