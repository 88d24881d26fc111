package access

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shoal/pipeline/catalog"
	"shoal/storage"
	"shoal/storage/embedded"
)

var quiet = slog.New(slog.DiscardHandler)

// failing is a catalog that can be taken down, and counts its reads.
type failing struct {
	storage.Catalog
	down  atomic.Bool
	reads atomic.Int64
}

func (f *failing) Get(ctx context.Context, key string) (storage.Document, error) {
	if f.reads.Add(1); f.down.Load() {
		return storage.Document{}, errors.New("the store is down")
	}
	return f.Catalog.Get(ctx, key)
}

func newStore(t *testing.T) *failing {
	store, err := embedded.OpenCatalog(embedded.Options{Dir: t.TempDir(), Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return &failing{Catalog: store}
}

func TestAnotherProcessFollowsWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a made-up clock
		store := newStore(t)
		here, there := NewKeyring(store, "a"), NewKeyring(store, "b")
		go there.Watch(t.Context(), quiet)
		made, err := here.Make(t.Context(), Key{Name: "dsp", Role: Bidder}, time.Now())
		require.NoError(t, err)
		worksAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			synctest.Wait()
			reads := store.reads.Load()
			_, found := there.Current().Find(made.Secret)
			require.Equal(t, reads, store.reads.Load(), "a check costs no store call")
			return found
		}
		require.True(t, worksAfter(time.Second))

		store.down.Store(true)
		require.True(t, worksAfter(time.Hour))
		store.down.Store(false)
		_, err = here.Revoke(t.Context(), "dsp", time.Now())
		require.NoError(t, err)
		require.False(t, worksAfter(time.Second))
	})
}

func TestANameIsUsedOnce(t *testing.T) {
	store := newStore(t)
	var made atomic.Int64
	var makers sync.WaitGroup
	for range 8 {
		makers.Go(func() {
			if _, err := NewKeyring(store, "a").Make(t.Context(), Key{Name: "ann", Role: Labeller}, time.Now()); err == nil {
				made.Add(1)
			}
		})
	}
	makers.Wait()
	require.EqualValues(t, 1, made.Load())

	ring := NewKeyring(store, "a")
	first, err := ring.Revoke(t.Context(), "ann", time.Now())
	require.NoError(t, err)
	again, err := ring.Revoke(t.Context(), "ann", time.Now().Add(time.Hour))
	require.NoError(t, err)
	require.Equal(t, first, again)
	for name, reason := range map[string]string{"Ann": "never used twice", "Admin": "SHOAL_KEY"} {
		_, err = ring.Make(t.Context(), Key{Name: name, Role: Labeller}, time.Now())
		require.ErrorContains(t, err, reason)
	}
}

func TestLimitOnKeys(t *testing.T) {
	store := newStore(t)
	require.NoError(t, catalog.Update(t.Context(), store, documentKey, func(keys *[]storedKey) bool {
		for i := range 1999 {
			*keys = append(*keys, storedKey{Key: Key{Name: fmt.Sprint("k", i), Role: Bidder}, Hash: fmt.Sprintf("%064x", i)})
		}
		return true
	}))
	ring := NewKeyring(store, "a")
	last, err := ring.Make(t.Context(), Key{Name: "last", Role: Bidder}, time.Now())
	require.NoError(t, err)
	_, found := ring.Current().Find(last.Secret)
	require.True(t, found)

	_, err = ring.Revoke(t.Context(), "last", time.Now())
	require.NoError(t, err, "a full store still revokes")
	_, err = ring.Make(t.Context(), Key{Name: "more", Role: Bidder}, time.Now())
	require.ErrorContains(t, err, "up to 2000 keys")
}

func TestWantedKeysAreChecked(t *testing.T) {
	from := func(origin string) Key { return Key{Name: "k", Role: Browser, Origins: []string{origin}} }
	for reason, keys := range map[string][]Key{
		"name is up to":     {{Role: Bidder}, {Name: "a b", Role: Bidder}, {Name: "..", Role: Bidder}},
		"the roles are":     {{Name: "k"}, {Name: "k", Role: "root"}},
		"has a source":      {{Name: "k", Role: Admin, Source: "s"}},
		"one line":          {{Name: "k", Role: Producer, Source: "a\nb"}},
		"has origins":       {{Name: "k", Role: Producer, Origins: []string{"https://a.example"}}},
		"needs from 1":      {{Name: "k", Role: Browser}},
		"scheme and a host": {from("*"), from("null"), from("a.example"), from("https://*"), from("https://a.*.example"), from("https://a.example/b"), from("https://u@a.example"), from("ftp://a.example")},
	} {
		for _, key := range keys {
			_, err := key.Checked()
			assert.ErrorContains(t, err, reason, key)
		}
	}
}

func TestOrigins(t *testing.T) {
	key, err := Key{Name: "k", Role: Browser, Origins: []string{"https://Shop.example:443/", "https://*.news.example", "http://Рыба.example:8080"}}.Checked()
	require.NoError(t, err)
	for page, listed := range map[string]bool{
		"https://shop.example": true, "https://shop.example/rods?a=b": true, "https://a.b.news.example": true, "http://xn--80ab8b3b.example:8080": true,
		"": false, "null": false, "http://shop.example": false, "https://shop.example:8443": false, "https://www.shop.example": false,
		"https://shop.example.other.example": false, "https://news.example": false, "https://badnews.example": false,
		"http://a.news.example": false, "https://other.example/a.news.example": false,
	} {
		assert.Equal(t, listed, key.Lists(page), "%s in %s", page, key.Origins)
	}
}
