package realtime

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"shoal/pipeline/catalog"
	"shoal/pipeline/cores"
	"shoal/pipeline/monitor"
	"shoal/schemas"
	"shoal/segmenter"
	"shoal/storage"
)

// attempt is one try at updating some profiles: read, fold, swap.
type attempt struct {
	*Writer
	stored   []storage.Profile
	snapshot *catalog.Snapshot
	folder   *segmenter.Folder
	now      int64
	sequence uint64

	updates []storage.Profile
	indexes []int // of each update in stored
	copies  schemas.Arena
	encoded []byte
	head    schemas.Timeline
}

// begin reads profiles, and then the catalog. In that order no profile is newer than the rules;
// and since facts are stored first, either a backfill's scan sees them or this sees its revisions.
func (w *Writer) begin(ctx context.Context, users []string) (*attempt, error) {
	stored, err := w.Stores.Profiles.Read(ctx, users)
	if err != nil {
		return nil, fmt.Errorf("reading profiles: %w", err)
	}
	snapshot, program, err := w.Catalog.Program(ctx)
	if err != nil {
		return nil, err
	}
	return &attempt{
		Writer: w, stored: stored, snapshot: snapshot, folder: program.Folder(),
		now: w.Catalog.Now(), sequence: uint64(w.Catalog.Wall().UnixMilli()),
		updates: make([]storage.Profile, 0, len(users)), indexes: make([]int, 0, len(users)),
	}, nil
}

// mergeable reports whether facts can be added to a stored profile, and leaves its head in a.head.
func (a *attempt) mergeable(i int) bool {
	if a.head.DecodeHead(a.stored[i].Timeline) != nil || a.head.Catalog > a.snapshot.Version() {
		a.head.Sequence = 0
		return false
	}
	return !segmenter.Outgrown(a.stored[i].Evidence)
}

// update notes a fold's result as the new state of the profile that mergeable was last asked about.
func (a *attempt) update(ctx context.Context, i int, result *segmenter.Result) error {
	profile := storage.Profile{User: a.stored[i].User, Generation: a.stored[i].Generation}
	keep, expires := len(result.Timeline.Strands) > 0, result.Expires
	if !keep {
		// An erased user is left a blank profile. A swap in flight loses to it, and the index learns from it.
		_, keep = a.Catalog.Tombstones().Find(profile.User)
		expires = a.now + a.snapshot.Settings.Retention
	}
	if keep {
		// The real time keeps the sequence rising even if the record was deleted in between.
		result.Timeline.Catalog, result.Timeline.Sequence = a.snapshot.Version(), max(a.sequence, a.head.Sequence+1)
		a.encoded = result.Timeline.Append(a.encoded[:0])
		profile.Timeline, profile.Evidence = a.copies.Copy(a.encoded), a.copies.Copy(result.Evidence)
		profile.TTL = a.snapshot.TTL(expires, a.now)
	}
	a.updates, a.indexes = append(a.updates, profile), append(a.indexes, i)
	if result.GoodUntil != schemas.Never {
		return a.markForRefold(ctx, profile.User, result.GoodUntil-time.Minute.Milliseconds())
	}
	return nil
}

// commit swaps the updates in and publishes them. It returns the indexes in stored of those that lost.
func (a *attempt) commit(ctx context.Context) (again []int, err error) {
	a.folder.Release()
	if len(a.updates) > 0 {
		cores.Ahead(func() { again, err = a.swap(ctx) })
	}
	if len(again) > 0 { // let the winner finish
		err = monitor.Sleep(ctx, rand.N(2*time.Millisecond))
	}
	return again, err
}

func (a *attempt) swap(ctx context.Context) (again []int, err error) {
	lost, err := a.Stores.Profiles.Swap(ctx, a.updates)
	if err != nil {
		return nil, fmt.Errorf("writing profiles: %w", err)
	}
	changes, overtaken := make([]storage.Record, 0, len(a.updates)), a.Catalog.Cached().Erased() > a.snapshot.Erased()
	for i, update := range a.updates {
		if len(lost) > 0 && lost[0] == i {
			again, lost = append(again, a.indexes[i]), lost[1:]
		} else if overtaken && a.erasedSince(update.User) {
			again = append(again, a.indexes[i])
		} else if len(update.Timeline) > 0 {
			changes = append(changes, storage.Record{Key: a.copies.Copy([]byte(update.User)), Value: update.Timeline})
		}
	}
	if err := a.Stores.Log.Append(ctx, storage.Changes, changes); err != nil {
		return nil, fmt.Errorf("publishing changes: %w", err)
	}
	return again, nil
}

func usersOf(histories []schemas.History) []string {
	users := make([]string, len(histories))
	for i := range histories {
		users[i] = histories[i].User
	}
	return users
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

// merge folds stored facts into their users' profiles. It returns
// the users whose profiles cannot take them: outgrown, or damaged.
func (w *Writer) merge(ctx context.Context, histories []schemas.History, whole bool, tally *Tally) (left []string, err error) {
	var overtaken []schemas.History
	for len(histories) > 0 {
		a, err := w.begin(ctx, usersOf(histories))
		if err != nil {
			return nil, err
		}
		for i, history := range histories {
			var result *segmenter.Result
			if mergeable := a.mergeable(i); a.overtaken(i, history) {
				overtaken = append(overtaken, history)
				continue
			} else if mergeable {
				// If this fails through the facts and not the evidence, the refold will say so.
				result, _ = a.folder.Fold(history, a.stored[i].Evidence, whole, a.now)
			}
			if result == nil {
				left = append(left, strings.Clone(history.User))
				continue
			}
			if tally.Add(history.User, result); !whole {
				tally.noteOldest(result.Oldest)
			}
			if err := a.update(ctx, i, result); err != nil {
				return nil, err
			}
		}
		again, err := a.commit(ctx)
		if err != nil {
			return nil, err
		}
		histories = pick(histories, again)
	}
	for i := 0; i < len(overtaken) && err == nil; i++ {
		err = w.startOver(ctx, overtaken[i], tally)
	}
	return left, err
}

// Backfill folds all the facts of some users into their profiles. It merges, so it cannot lose a live event.
func (w *Writer) Backfill(ctx context.Context, histories []schemas.History, tally *Tally) error {
	left, err := w.merge(ctx, histories, true, tally)
	for i := 0; i < len(left) && err == nil; i++ {
		err = w.refold(ctx, left[i], tally)
	}
	return err
}
