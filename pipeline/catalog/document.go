package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"shoal/schemas"
	"shoal/storage"
)

const documentFormat = 1

// Document is a value kept in the catalog as JSON. Version is zero if it is not stored.
type Document[T any] struct {
	Key     string
	Version uint64
	Value   T
}

type envelope struct {
	Format int `json:"format"`
	Value  any `json:"value"`
}

func decode[T any](stored storage.Document) (Document[T], error) {
	doc := Document[T]{Key: stored.Key, Version: stored.Version}
	if stored.Version == 0 {
		return doc, nil
	}
	return doc, unmarshal(stored.Key, stored.Body, &doc.Value)
}

func unmarshal(key string, body []byte, value any) error {
	e := envelope{Value: value}
	err := json.Unmarshal(body, &e)
	if err != nil && e.Format == 0 {
		return fmt.Errorf("catalog entry %s: %w: %w", key, schemas.ErrDamaged, err)
	}
	// The value of an unknown format may well not fit.
	return cmp.Or(schemas.CheckFormat("catalog entry "+key, e.Format, documentFormat), err)
}

func marshal(value any) ([]byte, error) { return json.Marshal(envelope{documentFormat, value}) }

// Get reads a document.
func Get[T any](ctx context.Context, store storage.Catalog, key string) (Document[T], error) {
	stored, err := store.Get(ctx, key)
	if err != nil {
		return Document[T]{}, fmt.Errorf("reading the catalog: %w", err)
	}
	return decode[T](stored)
}

// List reads the documents under a prefix, by key.
func List[T any](ctx context.Context, store storage.Catalog, prefix string) ([]Document[T], error) {
	stored, err := store.List(ctx, prefix)
	docs := make([]Document[T], len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		docs[i], err = decode[T](stored[i])
	}
	return docs, err
}

// Put writes the document, or returns storage.ErrConflict if it has changed since it was read.
func (d *Document[T]) Put(ctx context.Context, store storage.Catalog) error {
	body, err := marshal(d.Value)
	if err != nil {
		return err
	}
	version, err := store.Put(ctx, storage.Document{Key: d.Key, Version: d.Version, Body: body})
	if err == nil {
		d.Version = version
	}
	return err
}

// Update reads a document and, if change returns true, writes it, until no other writer is in the way.
func Update[T any](ctx context.Context, store storage.Catalog, key string, change func(*T) bool) error {
	for {
		doc, err := Get[T](ctx, store, key)
		if err != nil || !change(&doc.Value) {
			return err
		}
		if err := doc.Put(ctx, store); !errors.Is(err, storage.ErrConflict) {
			return err
		}
	}
}

// UnlessConflict returns err, or nil if it only says that another writer came first.
func UnlessConflict(err error) error {
	if errors.Is(err, storage.ErrConflict) {
		return nil
	}
	return err
}
