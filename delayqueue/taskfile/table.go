package taskfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

var (
	endsLinesInCR = regexp.MustCompile(`^[^\r\n]*\r+[^\r\n]`)
	totalLabel    = regexp.MustCompile(`(?i)^\s*(grand |sub)?totals?:?\s*$`)
)

// crAsLF reads a table from a spreadsheet that ends its lines in CR alone.
type crAsLF struct{ io.Reader }

func (r crAsLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte{'\r'}, []byte{'\n'}))
	return n, err
}

// table reads the records of CSV or TSV, from the header on.
type table struct {
	header
	in  *meter
	csv *csv.Reader
	// unread is the text that csv has taken and not yet made a record of, and next
	// is the line on which that starts.
	unread bytes.Buffer
	next   int
	// columns is for the record that csv is reading.
	columns columnCounter
}

// tableRows yields the tasks of a text that starts with head.
func tableRows(head string, text *bufio.Reader) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		if isBlank(head) && len(head) < headBytes {
			return
		}
		var lines io.Reader = text
		if endsLinesInCR.MatchString(head) {
			head, lines = strings.ReplaceAll(head, "\r", "\n"), crAsLF{text}
		}
		h, err := findHeader(head)
		if err != nil {
			yield(row{}, err)
			return
		}
		_, _ = text.Discard(h.above) // it is in the buffer
		t := &table{header: h, in: &meter{r: lines}, next: h.line}
		t.csv = h.reader(t)
		t.rows(yield)
	}
}

// Read gives csv more text, unless the record that it is reading has too many columns.
func (t *table) Read(p []byte) (int, error) {
	if t.columns.overLimit(t.unread.Bytes(), t.separator) {
		return 0, errTooManyColumns
	}
	n, err := t.in.Read(p)
	t.unread.Write(p[:n])
	return n, err
}

func (t *table) rows(yield func(row, error) bool) {
	names, line, err := t.record()
	var fields []field
	if err == nil {
		if fields, err = columns(names); err != nil {
			err = &LineError{line, err}
		}
	}
	if err != nil {
		yield(row{}, err)
		return
	}
	for {
		values, line, err := t.record()
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			if !yield(row{}, err) || !errors.Is(err, textfile.ErrNotText) {
				return // after a stray quote, nothing says where the next row starts
			}
		case !isBlank(strings.Join(values, "")):
			if !yield(newRow(line, fields, values)) {
				return
			}
		}
	}
}

// record returns the next record, and the line on which it starts.
func (t *table) record() (values []string, line int, err error) {
	t.in.taken, t.columns = 0, columnCounter{}
	start := t.csv.InputOffset()
	values, err = t.csv.Read()
	taken := t.unread.Next(int(t.csv.InputOffset() - start))
	text := bytes.TrimLeft(taken, "\r\n")
	t.next += countBreaks(taken)
	line = t.next - countBreaks(text)

	if errors.Is(err, csv.ErrBareQuote) {
		values, err = t.splitUnquoted(string(text))
	}
	_, misquoted := errors.AsType[*csv.ParseError](err)
	switch {
	case t.in.taken > textfile.MaxRecord:
		err = &LineError{line, textfile.ErrTooLong}
	case errors.Is(err, errTooManyColumns), len(values) > maxColumns:
		err = &LineError{line, errTooManyColumns}
	case misquoted:
		err = &LineError{line, errors.New(`a quote is out of place or not closed; put the whole cell in quotes, and write each quote in it as ""`)}
	case err == nil && !textfile.IsText(text):
		err = &LineError{line, textfile.ErrNotText}
	}
	return values, line, err
}

// splitUnquoted reads a line that has quotes inside its cells and none around
// them, which is how TSV usually holds JSON.
func (t *table) splitUnquoted(line string) ([]string, error) {
	values := strings.SplitN(strings.TrimRight(line, "\r\n"), string(t.separator), maxColumns+1)
	for i, value := range values {
		trimmed := strings.TrimLeft(value, " ")
		if strings.HasPrefix(trimmed, `"`) {
			return nil, &csv.ParseError{Err: csv.ErrBareQuote}
		}
		if t.spaced {
			values[i] = trimmed
		}
	}
	return values, nil
}

// newRow pairs a record's values with the header's fields.
func newRow(line int, fields []field, values []string) (row, error) {
	if len(values) < len(fields) {
		return row{}, &LineError{line, fmt.Errorf("the row has %d of the header's %d columns; give each a cell, even if empty", len(values), len(fields))}
	}
	if slices.EqualFunc(fields, values, func(f field, value string) bool { return keyOf(string(f)) == keyOf(value) }) {
		return row{}, &LineError{line, errors.New("the header is repeated; remove this line")}
	}
	r := row{line: line}
	for i, value := range values {
		switch {
		case i >= len(fields) || fields[i] == "":
			if !isBlank(value) {
				return row{}, &LineError{line, fmt.Errorf("column %d has %.40q and no name; name it, or quote the cell that it belongs to", i+1, value)}
			}
		case fields[i] == fieldPayload:
			r.cells = append(r.cells, cell{fieldPayload, value})
		default:
			r.cells = append(r.cells, cell{fields[i], strings.TrimSpace(value)})
		}
	}
	if totalLabel.MatchString(values[0]) && !r.has(fieldDue) && !r.has(fieldDelay) {
		return row{}, &LineError{line, errors.New("this looks like a row of totals; remove it, or give it a delay such as 0s if it is a task")}
	}
	return r, nil
}
