package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/parquet-go/parquet-go"

	"shoal/schemas"
)

const blockRows = 1024

// IsParquet reports whether a file starts as Parquet does: with its mark, and then a byte that is no text.
func IsParquet(head []byte) bool { return bytes.HasPrefix(head, []byte("PAR1\x15")) }

// parquetEvents reads a Parquet file, whose rows it numbers in place of lines.
type parquetEvents struct {
	*reading
	columns []parquetColumn
	groups  []parquet.RowGroup // not yet begun
	rows    parquet.Rows
	left    int64 // in the group being read
	count   int
	free    chan []parquet.Row
}

// parquetSource first copies the file to the disk, since it is read from its end.
func (r *reading) parquetSource(content io.Reader, disk *spool) (source, error) {
	size, err := io.Copy(disk, io.LimitReader(content, maxParquetBytes+1))
	switch {
	case disk.err != nil:
		return nil, disk.err
	case err != nil:
		return nil, unreadable(err)
	case size > maxParquetBytes:
		return nil, errParquetTooLarge
	}
	var file *parquet.File
	if err := guarded(func() (err error) {
		file, err = parquet.OpenFile(disk.content(), size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
		return err
	}); err != nil {
		return nil, &schemas.Refusal{Err: err}
	}
	s := &parquetEvents{reading: r, groups: file.RowGroups(), free: make(chan []parquet.Row, 16)}
	if version, isArchived := file.Lookup(schemas.ArchiveFormatKey); isArchived {
		format, _ := strconv.Atoi(version)
		err = schemas.CheckFormat("this file of an archive", format, schemas.ArchiveFormat)
	}
	if err == nil {
		s.columns, err = r.parquetColumns(file.Root())
	}
	if err != nil {
		return nil, &schemas.Refusal{Err: err}
	}
	return s, nil
}

// guarded calls the library, which trusts the offsets and counts in a file.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil { // not wrapped, as io.EOF would pass for the end
			err = errors.New("the Parquet file is cut short or damaged: " + err.Error())
		}
	}()
	return call()
}

func (s *parquetEvents) next(*[]byte) (block, error) {
	for s.left <= 0 && len(s.groups) > 0 && s.groups[0].NumRows() <= 0 {
		s.groups = s.groups[1:]
	}
	if s.left <= 0 && len(s.groups) == 0 {
		return nil, io.EOF
	}
	var rows []parquet.Row
	select {
	case rows = <-s.free:
	default:
		rows = make([]parquet.Row, blockRows)
	}
	if err := guarded(func() (err error) { rows, err = s.read(rows[:blockRows]); return err }); err != nil {
		return nil, err
	}
	first := s.count + 1
	s.count += len(rows)
	return s.Rejects.block(func(a *admitter, reject rejecter) {
		cells := parquetCells{values: make([][]parquet.Value, len(s.columns))}
		for i, row := range rows {
			err := cells.read(s.columns, row)
			if err == nil {
				err = s.admitCells(a, cells.cells)
			}
			if err != nil {
				reject(first+i, asJSON(cells.cells), err)
			}
		}
		select {
		case s.free <- rows:
		default:
		}
	}), nil
}

func (s *parquetEvents) read(rows []parquet.Row) ([]parquet.Row, error) {
	if s.left <= 0 {
		s.rows, s.left, s.groups = s.groups[0].Rows(), s.groups[0].NumRows(), s.groups[1:]
	}
	rows = rows[:min(s.left, int64(len(rows)))]
	if n, err := s.rows.ReadRows(rows); n < len(rows) || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, fmt.Errorf("row %d cannot be read", s.count+n+1))
	}
	if s.left -= int64(len(rows)); s.left == 0 {
		return rows, s.rows.Close()
	}
	return rows, nil
}

func (s *parquetEvents) admitCells(a *admitter, cells []parquetCell) error {
	a.draft.Reset()
	size := 0
	for _, cell := range cells {
		var err error
		switch size += len(cell.text); {
		case size > schemas.MaxEventBytes:
			err = schemas.ErrEventTooLarge
		case !utf8.ValidString(cell.text) || !utf8.ValidString(cell.key):
			err = schemas.ErrNotUTF8
		case strings.HasPrefix(cell.key, "geo_"):
			*located(&a.draft, cell.key) = cell.text
		case cell.isJSON:
			err = a.putJSON(cell)
		default:
			err = a.put(cell.key, cell.text)
		}
		if err != nil {
			return err
		}
	}
	return s.admit(a)
}

// located returns where a draft has a part of the place that an archive had looked up.
func located(d *schemas.Draft, key string) *string {
	switch key {
	case "geo_country":
		return &d.Located.Country
	case "geo_region":
		return &d.Located.Region
	}
	return &d.Located.City
}

// putJSON adds a property whose value is JSON.
func (a *admitter) putJSON(cell parquetCell) error {
	var object jx.Encoder
	object.Obj(func(e *jx.Encoder) {
		e.FieldStart(strings.TrimPrefix(cell.key, "props."))
		e.RawStr(cell.text)
	})
	return a.put("props", string(object.Bytes()))
}

// asJSON writes a row as an event, since rejected rows must be in a form that an editor can mend.
func asJSON(cells []parquetCell) []byte {
	var event, props jx.Encoder
	event.ObjStart()
	props.ObjStart()
	for len(cells) > 0 {
		cell, count := cells[0], 1
		for count < len(cells) && cells[count].key == cell.key {
			count++
		}
		out, name := &event, cell.key
		if within, isProp := strings.CutPrefix(name, "props."); isProp {
			out, name = &props, within
		}
		if out.FieldStart(name); count == 1 {
			cell.encode(out)
		} else {
			out.Arr(func(out *jx.Encoder) {
				for _, cell := range cells[:count] {
					cell.encode(out)
				}
			})
		}
		cells = cells[count:]
	}
	if props.ObjEnd(); len(props.Bytes()) > len("{}") {
		event.FieldStart("props") // perhaps again: both are read
		event.Raw(props.Bytes())
	}
	event.ObjEnd()
	return oneLine(event.Bytes())
}

func (c parquetCell) encode(out *jx.Encoder) {
	if (c.isJSON || c.key == "props") && jx.Valid([]byte(c.text)) {
		out.RawStr(c.text)
	} else {
		out.Str(c.text)
	}
}
