package catalog

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"shoal/schemas"
	"shoal/storage"
)

// blob points to bytes too large for the head: a list of segments, or a topics table.
// They are written once, in parts, under a name that is never used again. The zero blob is empty.
type blob struct {
	Name  string `json:"name"`
	Parts int    `json:"parts"`
}

// errRetired reports that a blob was deleted because the head has moved on.
var errRetired = errors.New("the rules changed meanwhile")

func (b blob) key(part int) string { return fmt.Sprintf("blob/%s/%d", b.Name, part) }

func writeBlob(ctx context.Context, store storage.Catalog, data []byte) (blob, error) {
	b := blob{Name: rand.Text()}
	for part := range slices.Chunk(s2.EncodeSnappy(nil, data), storage.MaxDocumentBytes) {
		if _, err := store.Put(ctx, storage.Document{Key: b.key(b.Parts), Body: part}); err != nil {
			return b, err
		}
		b.Parts++
	}
	return b, nil
}

func (b blob) read(ctx context.Context, store storage.Catalog) ([]byte, error) {
	parts := make([][]byte, b.Parts)
	for part := range parts {
		doc, err := store.Get(ctx, b.key(part))
		if err != nil {
			return nil, err
		}
		if doc.Version == 0 {
			return nil, b.missing(ctx, store)
		}
		parts[part] = doc.Body
	}
	return s2.Decode(nil, bytes.Join(parts, nil))
}

func (b blob) missing(ctx context.Context, store storage.Catalog) error {
	doc, err := Get[head](ctx, store, headKey)
	switch {
	case err != nil:
		return err
	case doc.Version == 0 || slices.Contains(doc.Value.blobs(), b):
		return fmt.Errorf("%w: the catalog has lost %s", schemas.ErrDamaged, b.key(0))
	}
	return errRetired
}

func (h *head) blobs() []blob {
	return []blob{h.Served.Segments, h.Served.Topics, h.Building.Segments, h.Building.Topics, h.Wanted.Segments, h.Wanted.Topics}
}

// retire deletes the blobs of one head that another lacks. A failure only wastes space.
func (c *Catalog) retire(ctx context.Context, old, kept head) {
	for _, b := range old.blobs() {
		for part := 0; part < b.Parts && !slices.Contains(kept.blobs(), b); part++ {
			doc, err := c.store.Get(ctx, b.key(part))
			if err == nil && doc.Version != 0 {
				err = UnlessConflict(c.store.Delete(ctx, doc.Key, doc.Version))
			}
			if err != nil {
				c.log.Warn("cannot delete an unused catalog entry", "key", b.key(part), "error", err)
			}
		}
	}
}
