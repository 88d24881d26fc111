package ingest

import (
	"errors"
	"fmt"
	"io"

	"shoal/schemas"
)

// ErrNoHeader reports that none of a table's first lines is the header wanted.
var ErrNoHeader = errors.New("no header")

// ReadTable reads CSV as people save it: compressed or not, with any separator and line ends, and perhaps a title above
// the header. isHeader is offered the names on each of the first lines, in small letters and without spaces, _ and -.
// row gets the cells of each later row, padded to the header's width. Its error rejects that row.
func ReadTable(file io.Reader, isHeader func(names []string) bool, row func(cells []string) error) (schemas.Receipt, error) {
	var width int
	return readTable(file, nil, func(head []byte) (dialect, []byte, error) {
		d, skipped, found := findHeader(head, func(names []string) bool {
			width = len(names)
			return width > 0 && isHeader(plainNames(names))
		})
		if !found {
			return d, nil, &schemas.Refusal{Err: ErrNoHeader}
		}
		return d, skipped, nil
	}, func(cells []string) error {
		if len(cells) < width {
			cells = append(cells, make([]string, width-len(cells))...)
		} else if !allEmpty(cells[width:]) {
			return fmt.Errorf("expected %d cells, found %d", width, len(cells))
		}
		return row(cells[:width])
	})
}

func plainNames(names []string) (plain []string) {
	for _, name := range names {
		plain = append(plain, plainName(name))
	}
	return plain
}

// readTable takes a table's rows in order. start returns its dialect, and the lines above its first row.
func readTable(file io.Reader, rejects *Rejects, start func(head []byte) (dialect, []byte, error), take func(cells []string) error) (schemas.Receipt, error) {
	receipt := schemas.Receipt{Rejected: []schemas.Rejection{}}
	content, err := Decompress(file)
	if err != nil {
		return receipt, unreadable(err)
	}
	defer func() { _ = content.Close() }() // a failure has shown in reading
	limited := &io.LimitedReader{R: Text(content), N: maxTableBytes + 1}
	head, text := withLineFeeds(peek(limited))
	d, skipped, err := start(head)
	if err != nil {
		return receipt, err
	}
	rejects.under(skipped)
	t, err := newTable(d, skipped, text)
	for buffer := []byte(nil); err == nil; {
		var rows func() []tableRow
		if rows, err = t.next(&buffer); limited.N == 0 {
			return receipt, errTableTooLarge
		}
		var rejected []rejectedRow
		reject := rejects.rejecter(&receipt, &rejected)
		for _, row := range rows() {
			if row.err == nil {
				row.err = take(row.cells)
			}
			if reject(row.line, row.text, row.err); row.err == nil {
				receipt.Accepted++
			}
		}
		rejects.keep(rejected)
	}
	if errors.Is(err, io.EOF) {
		return receipt, nil
	}
	return receipt, unreadable(err)
}
