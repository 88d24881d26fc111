package ingest

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"shoal/schemas"
)

// dialect is how a CSV file separates its cells.
type dialect struct {
	comma  rune
	spaced bool // a space follows each separator, as people type
}

// dialectOf reads it off a header or a first row: the separator that gives
// the number of cells wanted or, if none does or that is zero, the most cells.
func dialectOf(line []byte, wanted int) dialect {
	var unquoted []byte
	for i, part := range bytes.Split(line, []byte(`"`)) {
		if i%2 == 0 {
			unquoted = append(unquoted, part...)
		}
	}
	d, most := dialect{comma: ','}, 1
	for _, comma := range "\t;,|" { // on a tie, the one that text is less likely to hold
		cells := 1 + bytes.Count(unquoted, []byte{byte(comma)})
		if cells > most || cells == wanted {
			d.comma, most = comma, cells
		}
		if cells == wanted {
			break
		}
	}
	d.spaced = d.comma != '\t' && bytes.Contains(unquoted, []byte{byte(d.comma), ' '})
	return d
}

func (d dialect) reader(text []byte) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.TrimLeadingSpace, r.FieldsPerRecord = d.comma, d.spaced, -1
	return r
}

// cells splits one line, taking a stray quote as text.
func (d dialect) cells(line []byte) []string {
	r := d.reader(line)
	r.LazyQuotes = true
	cells, _ := r.Read() // with lazy quotes, only an empty line fails
	return cells
}

// tableRow is a row's cells, or why they could not be read.
type tableRow struct {
	line  int
	text  []byte
	cells []string
	err   error
}

var errQuote = errors.New(`a quoted cell is not closed, or has a lone " inside: write that as ""`)

// rows parses whole lines, leaving out empty rows. A row with a quote left open costs its first line only.
// Unless the text is final, it returns the lines of a last row that may go on in the next block.
func (d dialect) rows(text []byte, line int, final bool) (rows []tableRow, unfinished []byte) {
	rows = make([]tableRow, 0, min(bytes.Count(text, []byte("\n")), len(text)/16)+1) // a text may be all blank lines
	for r, start := d.reader(text), 0; ; start = int(r.InputOffset()) {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		whole := text[start:r.InputOffset()]
		raw := bytes.TrimLeft(whole, "\r\n")
		blank := len(whole) - len(raw)
		line += bytes.Count(whole[:blank], []byte("\n"))
		content := bytes.TrimRight(raw, "\r\n")
		if !final && errors.Is(err, csv.ErrQuote) && int(r.InputOffset()) == len(text) && len(content) <= schemas.MaxEventBytes {
			return rows, raw
		}
		lines := bytes.Count(raw, []byte("\n"))
		if err != nil || len(content) > schemas.MaxEventBytes {
			first, rest, _ := bytes.Cut(text[start+blank:], []byte("\n"))
			first = bytes.TrimRight(first, "\r")
			cells, err = d.mend(first)
			content, lines, text, r = first, 1, rest, d.reader(rest)
		} else {
			// Python on Windows ends rows with \r\r\n.
			cells[len(cells)-1] = strings.TrimSuffix(cells[len(cells)-1], "\r")
		}
		if len(content) > schemas.MaxEventBytes {
			err = schemas.ErrEventTooLarge
		} else if !utf8.Valid(content) {
			err = schemas.ErrNotUTF8
		}
		if err != nil || !allEmpty(cells) {
			rows = append(rows, tableRow{line, content, cells, err})
		}
		line += lines
	}
}

// mend reads the first line of a row that did not parse. A quote inside an unquoted cell, as in 5" rod, is text.
func (d dialect) mend(line []byte) ([]string, error) {
	if _, err := d.reader(line).Read(); errors.Is(err, csv.ErrQuote) {
		return nil, errQuote
	}
	return d.cells(line), nil
}

func allEmpty(cells []string) bool {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}

// table reads a CSV file in blocks.
type table struct {
	dialect
	lines lineReader
}

// newTable starts reading after the lines up to a header, which are skipped.
func newTable(d dialect, skipped []byte, text io.Reader) (*table, error) {
	_, err := io.CopyN(io.Discard, text, int64(len(skipped)))
	return &table{d, lineReader{text: text, line: bytes.Count(skipped, []byte("\n"))}}, err
}

// next returns a way to get the next block's rows, which another goroutine may call.
func (t *table) next(buffer *[]byte) (func() []tableRow, error) {
	text, line, err := t.lines.next(*buffer)
	*buffer = text
	if bytes.IndexByte(text, '"') < 0 {
		return func() []tableRow {
			rows, _ := t.rows(text, line, true)
			return rows
		}, err
	}
	// A quoted cell can hold line breaks, so only parsing tells where the next block starts.
	rows, unfinished := t.rows(text, line, t.lines.ended != nil)
	t.lines.unread(unfinished)
	return func() []tableRow { return rows }, err
}

// findHeader offers each of a file's first lines to accept, since a title may stand above the header.
// It returns the dialect of the line accepted, and the lines up to it.
func findHeader(head []byte, accept func(names []string) bool) (d dialect, skipped []byte, found bool) {
	const linesToTry = 20
	end, tried := 0, 0
	for line := range bytes.Lines(head) {
		end, d = end+len(line), dialectOf(line, 0)
		names := d.cells(line)
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		if accept(names) {
			return d, head[:end], true
		}
		if tried++; tried == linesToTry {
			break
		}
	}
	return d, nil, false
}

// firstLine returns the first line that is not blank.
func firstLine(head []byte) []byte {
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return bytes.TrimSpace(line)
}

// withLineFeeds turns the lone carriage returns that end lines in a Macintosh export into line feeds.
func withLineFeeds(head []byte, text io.Reader) ([]byte, io.Reader) {
	end := bytes.IndexAny(head, "\r\n")
	if end < 0 || bytes.HasPrefix(bytes.TrimLeft(head[end:], "\r"), []byte("\n")) {
		return head, text
	}
	return bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), returnsAsFeeds{text}
}

type returnsAsFeeds struct{ text io.Reader }

func (r returnsAsFeeds) Read(buffer []byte) (int, error) {
	n, err := r.text.Read(buffer)
	for i, c := range buffer[:n] {
		if c == '\r' {
			buffer[i] = '\n'
		}
	}
	return n, err
}
