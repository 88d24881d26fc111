package ingest

import (
	"bytes"
	"io"

	"shoal/schemas"
)

const (
	// maxParquetBytes bounds what one import may put on the disk.
	maxParquetBytes = 16 << 30
	// maxTableBytes bounds a table that its reader holds in memory.
	maxTableBytes = 1 << 30
)

var (
	errParquetTooLarge = schemas.TooLarge.Errorf("the Parquet file is larger than 16 GiB: write it in parts")
	errTableTooLarge   = schemas.TooLarge.Errorf("the file is larger than 1 GiB")
)

// SizedEvents refuses a file of events whose size alone puts it past the limit, or else returns it whole.
// A size that is not known is negative.
func SizedEvents(file io.Reader, size int64) (io.Reader, error) {
	if size <= maxParquetBytes {
		return file, nil
	}
	head, file := peek(file)
	if IsParquet(head) {
		return nil, errParquetTooLarge
	}
	return file, nil
}

// SizedTable is SizedEvents for a table, such as one of topics.
func SizedTable(file io.Reader, size int64) (io.Reader, error) {
	if size <= maxTableBytes {
		return file, nil
	}
	// The limit is on the text, which may be shorter than a file that has to be decoded.
	head, file := peek(file)
	for _, mark := range []string{gzipMark, zstdMark, byteOrderMark, "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(head, []byte(mark)) {
			return file, nil
		}
	}
	return nil, errTableTooLarge
}
