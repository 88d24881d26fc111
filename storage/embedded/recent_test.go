package embedded

import (
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"shoal/schemas"
	"shoal/storage"
)

func TestFactsWithALateSyncShowAtOnceAndLastOnceItIsDone(t *testing.T) {
	disk, syncs := vfs.NewCrashableMem(), new(storage.Syncs)
	open := func(fs vfs.FS) *Facts {
		facts, err := OpenFacts(Options{Dir: "data", FS: fs, Logger: slog.Default()})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, facts.Close()) })
		return facts
	}
	count := func(facts *Facts) int {
		history, err := facts.Read(t.Context(), "ann")
		require.NoError(t, err)
		all, err := history.Decode()
		require.NoError(t, err)
		return len(all)
	}
	facts := open(disk)
	add := func(time int64) {
		fact := schemas.Fact{Event: schemas.Event{Time: time}}
		require.NoError(t, facts.Append(storage.SyncLater(t.Context(), syncs), []schemas.History{schemas.HistoryOf("ann", fact)}))
	}
	add(1)
	add(2)
	require.Equal(t, 2, count(facts))
	add(3)
	require.NoError(t, syncs.Wait())
	require.Equal(t, 3, count(open(disk.CrashClone(vfs.CrashCloneCfg{}))))
}
