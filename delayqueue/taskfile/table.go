package taskfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// maxColumns is four times what a spreadsheet can have. Package csv takes 40 bytes for each cell, even an empty one.
const maxColumns = 1 << 16

var (
	errTooManyColumns = fmt.Errorf("the row is over the limit of %d columns; look for missing line breaks", maxColumns)
	endsLinesInCR     = regexp.MustCompile(`^[^\r\n]*\r+[^\r\n]`)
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
	columns columns
	in      *meter
	csv     *csv.Reader
	unread  bytes.Buffer // the text that csv has taken and not yet made a record of
	counter columnCounter
}

// columnCounter counts the separators outside quotes in the record that csv is reading.
type columnCounter struct {
	scanned, separators int
	quoted              bool
}

// openTable reads the header of a text that starts with head.
func (f *File) openTable(head string, text *bufio.Reader) (*table, error) {
	var lines io.Reader = text
	if endsLinesInCR.MatchString(head) {
		head, lines = strings.ReplaceAll(head, "\r", "\n"), crAsLF{text}
	}
	h := findHeader(head, f.options)
	_, _ = text.Discard(h.above) // it is in the buffer
	t := &table{header: h, in: &meter{r: lines, breaks: h.line - 1}}
	t.csv = h.reader(t)
	names, line, err := t.record()
	if err != nil {
		return nil, err
	}
	if t.columns, err = newColumns(names, f.options); err != nil {
		firstRow, _, _ := t.record()
		return nil, &LineError{line, &ColumnsError{names, firstRow, err}}
	}
	if !t.columns.toPayload {
		f.warnings.LeftOut = t.columns.others
	}
	return t, nil
}

// Read gives csv more text, unless the record that it is reading has too many columns.
func (t *table) Read(p []byte) (int, error) {
	for c := &t.counter; c.scanned < t.unread.Len(); c.scanned++ {
		if b := t.unread.Bytes()[c.scanned]; b == '"' {
			c.quoted = !c.quoted
		} else if rune(b) == t.separator && !c.quoted {
			c.separators++
		}
	}
	if t.counter.separators >= maxColumns {
		return 0, errTooManyColumns
	}
	n, err := t.in.Read(p)
	t.unread.Write(p[:n])
	return n, err
}

func (t *table) next() (r row, err error) {
	var values []string
	for err == nil && isBlank(strings.Join(values, "")) {
		values, r.line, err = t.record()
	}
	switch {
	case errors.Is(err, textfile.ErrNotText):
		r.problem = textfile.ErrNotText
	case err != nil:
		return r, err // after a stray quote, nothing says where the next row starts
	default:
		r.cells, r.problem = t.columns.cellsOf(values)
	}
	return r, nil
}

// record returns the next record, and the line on which it starts.
func (t *table) record() (values []string, line int, err error) {
	t.in.taken, t.counter = 0, columnCounter{}
	start := t.csv.InputOffset()
	values, err = t.csv.Read()
	text := bytes.TrimLeft(t.unread.Next(int(t.csv.InputOffset()-start)), "\r\n")
	line = t.in.lineOf(t.unread.Bytes()) - countBreaks(text)

	if errors.Is(err, csv.ErrBareQuote) {
		values, err = t.splitUnquoted(string(text))
	}
	_, misquoted := errors.AsType[*csv.ParseError](err)
	switch {
	case t.in.taken > textfile.MaxRecord:
		err = &LineError{line, textfile.ErrTooLong}
	case errors.Is(err, errTooManyColumns), len(values) > maxColumns:
		err = &LineError{line, errTooManyColumns}
	case (err == nil || misquoted) && !textfile.IsText(text):
		err = &LineError{line, textfile.ErrNotText}
	case misquoted:
		err = &LineError{line, errors.New(`a quote is out of place or not closed; put the whole cell in quotes, and write each quote in it as ""`)}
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
