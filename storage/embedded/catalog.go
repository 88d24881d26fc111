package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"shoal/schemas"
	"shoal/storage"
)

// Catalog implements storage.Catalog. A value is the document's version, which is random, and its body.
type Catalog struct {
	*database
	mu sync.RWMutex // readers wait too: Pebble shows a write before it is synced
}

// OpenCatalog opens or makes the store.
func OpenCatalog(opts Options) (*Catalog, error) {
	d, err := open(opts, "catalog", func(o *pebble.Options) {
		o.L0CompactionThreshold = 16 // each start flushes a table, and a compaction rewrites the topics
	})
	if err != nil {
		return nil, err
	}
	return &Catalog{database: d}, nil
}

func documentKey(key string) []byte { return append([]byte{'d'}, key...) }

func decodeDocument(key string, value []byte) (storage.Document, error) {
	c := schemas.NewCursor(value)
	doc := storage.Document{Key: key, Version: c.Fixed(), Body: c.Rest()}
	return doc, c.Err()
}

// Get implements storage.Catalog.
func (c *Catalog) Get(_ context.Context, key string) (storage.Document, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.document(key)
}

func (c *Catalog) document(key string) (storage.Document, error) {
	value, err := c.get(documentKey(key))
	if value == nil || err != nil {
		return storage.Document{Key: key}, err
	}
	return decodeDocument(key, value)
}

// Put implements storage.Catalog.
func (c *Catalog) Put(ctx context.Context, doc storage.Document) (uint64, error) {
	version := rand.Uint64() | 1
	return version, c.replace(ctx, doc.Key, doc.Version, append(binary.LittleEndian.AppendUint64(nil, version), doc.Body...))
}

// Delete implements storage.Catalog.
func (c *Catalog) Delete(ctx context.Context, key string, version uint64) error {
	return c.replace(ctx, key, version, nil)
}

func (c *Catalog) replace(ctx context.Context, key string, version uint64, value []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, err := c.document(key)
	if err != nil {
		return err
	}
	if stored.Version != version {
		return storage.ErrConflict
	}
	return c.write(ctx, []pair{{key: documentKey(key), value: value}}, 0, nil)
}

// List implements storage.Catalog.
func (c *Catalog) List(ctx context.Context, prefix string) (docs []storage.Document, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	err = c.each(ctx, documentKey(prefix), after(documentKey(prefix)), func(key, value []byte) error {
		doc, err := decodeDocument(string(key[1:]), bytes.Clone(value))
		docs = append(docs, doc)
		return err
	})
	return docs, err
}
