package ingest

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAFileThatMustBeTooLargeIsRefusedByItsSize(t *testing.T) {
	const rows = "a.example,x\n"
	for _, c := range []struct {
		sized   func(io.Reader, int64) (io.Reader, error)
		file    string
		size    int64
		refusal error
	}{
		{SizedEvents, "PAR1\x15", 16 << 30, nil},
		{SizedEvents, "PAR1\x15", 16<<30 + 1, errParquetTooLarge},
		{SizedEvents, "user,time\n", 1 << 40, nil},
		{SizedTable, rows, 1 << 30, nil},
		{SizedTable, rows, 1<<30 + 1, errTableTooLarge},
		{SizedTable, byteOrderMark + rows, 1<<30 + 1, nil},
		{SizedTable, "\xff\xfea\x00", 1<<30 + 1, nil},
		{SizedTable, compressed(t, "gzip", rows), 1<<30 + 1, nil},
	} {
		file, err := c.sized(strings.NewReader(c.file), c.size)
		if require.Equal(t, c.refusal, err, "%q of %d", c.file, c.size); err == nil {
			whole, err := io.ReadAll(file)
			require.NoError(t, err)
			require.Equal(t, c.file, string(whole))
		}
	}
}
