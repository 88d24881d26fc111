package realtime

import (
	"context"
	"fmt"

	"shoal/pipeline/catalog"
	"shoal/pipeline/erasure"
	"shoal/pipeline/monitor"
	"shoal/schemas"
	"shoal/storage"
)

// Erase takes a user's events out of Profiles, the audience index and Facts, and keeps them out.
// The nightly job does the same for the sketches and the archive. After a failure, call it again.
func (w *Writer) Erase(ctx context.Context, user string, optOut bool) (erased schemas.Erased, err error) {
	if err := schemas.CheckUser(user); err != nil {
		return erased, schemas.Invalid.Errorf("%w", err)
	}
	// What is stored has arrived, even if the clock that said when was ahead of this one.
	stored, err := w.Stores.Facts.Read(ctx, user)
	if err != nil {
		return erased, fmt.Errorf("reading facts: %w", err)
	}
	if _, err := w.Catalog.Refresh(ctx); err != nil { // another process may have moved a pinned clock
		return erased, err
	}
	now := w.Catalog.Now()
	tombstone := erasure.Tombstone{At: now}
	if optOut {
		tombstone.At = schemas.Never
	}
	var tally Tally
	if err := w.forget(ctx, tombstone, stored, &tally); err != nil {
		return erased, err
	}
	tombstone, _ = w.Catalog.Tombstones().Find(user)
	return schemas.Erased{User: user, At: schemas.Instant(now), OptOut: tombstone.OptedOut()}, w.Flush(ctx, &tally)
}

// Forget finishes the erasure of facts that were found in Facts: they were in flight, or it was cut off.
// The tombstone gets a new version, as they may have reached the archive too.
func (w *Writer) Forget(ctx context.Context, erased schemas.History, tally *Tally) error {
	tombstone, _ := w.Catalog.Tombstones().Find(erased.User)
	return w.forget(ctx, tombstone, erased, tally)
}

// forget removes facts last, so that whatever a crash leaves undone, the nightly scan finds them.
func (w *Writer) forget(ctx context.Context, tombstone erasure.Tombstone, erased schemas.History, tally *Tally) error {
	var days Tally // whose sketches may have the user
	days.noteFacts(erased)
	user, ahead := erased.User, tombstone.Unbarred(erased)
	// A worker that has not seen the tombstone stored its facts before it, so the read after it has them.
	for first := true; first || len(ahead) > 0; first = false {
		if err := w.Catalog.Bury(ctx, user, erasure.Tombstone{At: tombstone.At, Ahead: ahead}); err != nil {
			return err
		}
		stored, err := w.Stores.Facts.Read(ctx, user)
		if err != nil {
			return fmt.Errorf("reading facts: %w", err)
		}
		tombstone, _ = w.Catalog.Tombstones().Find(user)
		_, erased = tombstone.Split(stored)
		ahead = tombstone.Unbarred(erased)
	}
	if err := w.unmarkForRefold(ctx, user); err != nil {
		return err
	}
	if err := w.refold(ctx, user, tally); err != nil {
		return err
	}
	days.noteFacts(erased)
	if err := w.Flush(ctx, &days); err != nil || len(erased.Facts) == 0 {
		return err
	}
	if err := w.Stores.Facts.Remove(ctx, []schemas.History{erased}); err != nil {
		return fmt.Errorf("removing facts: %w", err)
	}
	return nil
}

func (t *Tally) noteFacts(history schemas.History) {
	var reader schemas.FactReader
	for reader.Reset(history); reader.Next(); {
		t.noteOldest(reader.Fact.Time)
	}
}

// overtaken reports whether an erasure has taken some of the facts, or some
// that are in the profile that mergeable was last asked about. Then they cannot be merged.
func (a *attempt) overtaken(i int, history schemas.History) bool {
	tombstone, found := a.Catalog.Tombstones().Find(history.User)
	if !found {
		return false
	}
	_, erased := tombstone.Split(history)
	return len(erased.Facts) > 0 || len(a.stored[i].Timeline) > 0 && a.head.Catalog < tombstone.Version
}

// startOver makes the profile of a user who was overtaken afresh.
func (w *Writer) startOver(ctx context.Context, history schemas.History, tally *Tally) error {
	ctx = storage.SyncLater(ctx, nil) // a replay would skip erased facts, and so not repeat this
	kept, erased := w.Catalog.Tombstones().Split(history)
	if tally.noteFacts(kept); len(erased.Facts) > 0 {
		return w.Forget(ctx, erased, tally)
	}
	return w.refold(ctx, history.User, tally)
}

// erasedSince reports whether this process has learnt of a user's erasure since the attempt began.
// Its swap has then lost to the blank profile, unless it took so long that the nightly job has dropped that.
func (a *attempt) erasedSince(user string) bool {
	tombstone, _ := a.Catalog.Tombstones().Find(user)
	return tombstone.Version > a.snapshot.Version()
}

// DropBlanks deletes the blank profiles of erased users, which are stored under their ids.
// It first gives every process the time to learn of those erasures.
func (w *Writer) DropBlanks(ctx context.Context, users []string) error {
	learnt := w.Catalog.Cached().Version()
	if err := monitor.Sleep(ctx, 2*catalog.PollInterval); err != nil {
		return err
	}
	var timeline schemas.Timeline
	for len(users) > 0 {
		stored, err := w.Stores.Profiles.Read(ctx, users)
		if err != nil {
			return fmt.Errorf("reading profiles: %w", err)
		}
		var blanks []storage.Profile
		users = nil
		for _, p := range stored {
			if len(p.Timeline) > 0 && timeline.Decode(p.Timeline) == nil && len(timeline.Strands) == 0 && timeline.Catalog <= learnt {
				users, blanks = append(users, p.User), append(blanks, storage.Profile{User: p.User, Generation: p.Generation})
			}
		}
		lost, err := w.Stores.Profiles.Swap(ctx, blanks)
		if err != nil {
			return fmt.Errorf("writing profiles: %w", err)
		}
		users = pick(users, lost)
	}
	return nil
}
