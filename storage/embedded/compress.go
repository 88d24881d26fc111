package embedded

import (
	"fmt"
	"slices"

	"github.com/minio/minlz"

	"shoal/schemas"
)

// Compressed data starts with a byte that says how. zstd would make facts a little smaller, and take four times as long.
const (
	uncompressed = iota
	minLZ
)

func appendUncompressed(dst, data []byte) []byte { return append(append(dst, uncompressed), data...) }

func appendCompressed(dst, data []byte) []byte {
	dst = slices.Grow(dst, 1+max(len(data), minlz.MaxEncodedLen(len(data))))
	packed, err := minlz.Encode(dst[len(dst)+1:cap(dst)], data, minlz.LevelSuperFastSIMD)
	if err != nil { // it takes up to 8 MiB
		return appendUncompressed(dst, data)
	}
	return append(append(dst, minLZ), packed...)
}

// rooms holds what was decompressed. Others point into it, so a full one is replaced rather than copied.
type rooms []byte

func (r *rooms) take(size int) []byte {
	if cap(*r)-len(*r) < size {
		*r = make([]byte, 0, 2*cap(*r)+size)
	}
	*r = (*r)[:len(*r)+size]
	return (*r)[len(*r)-size:]
}

func decompress(stored []byte, room *rooms) (data []byte, err error) {
	c := schemas.NewCursor(stored)
	switch kind, body := c.Uint(), c.Rest(); {
	case c.Err() != nil || kind > minLZ:
		return nil, schemas.ErrDamaged
	case kind == uncompressed:
		return append(room.take(len(body))[:0], body...), nil
	default:
		size, err := minlz.DecodedLen(body)
		if size > minlz.MaxBlockSize { // it would be read as Snappy, which may claim 4 GiB
			err = minlz.ErrTooLarge
		}
		if err == nil {
			data, err = minlz.Decode(room.take(size), body)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", schemas.ErrDamaged, err)
		}
		return data, nil
	}
}
