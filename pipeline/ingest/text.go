package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"shoal/schemas"
)

const (
	byteOrderMark = "\ufeff"
	gzipMark      = "\x1f\x8b"
	zstdMark      = "\x28\xb5\x2f\xfd"
)

// headBytes is how much of a text its format is told from: room for the largest event.
const headBytes = 2 * schemas.MaxEventBytes

// Decompress returns the content of plain, gzip or zstd input. Closing it leaves the input open.
func Decompress(input io.Reader) (io.ReadCloser, error) {
	const largestWindow = 128 << 20 // as the zstd command allows
	buffered := bufio.NewReader(input)
	magic, err := buffered.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(magic, []byte(gzipMark)):
		return gzip.NewReader(buffered)
	case bytes.Equal(magic, []byte(zstdMark)):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(largestWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// Text returns content as UTF-8 with no byte-order mark.
func Text(content io.Reader) io.Reader {
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop))
}

// peek returns the start of a text, and the whole of it again. A failure to read comes with the whole.
func peek(text io.Reader) (head []byte, whole io.Reader) {
	head = make([]byte, headBytes)
	n, err := fill(text, head)
	if err != nil {
		text = endedReader{err}
	}
	return head[:n], io.MultiReader(bytes.NewReader(head[:n]), text)
}

type endedReader struct{ err error }

func (r endedReader) Read([]byte) (int, error) { return 0, r.err }
