package taskfile

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const (
	separators = ",;\t|"
	// maxTitleLines is how many lines may stand above the header.
	maxTitleLines = 20
)

// header is the line of a table that names its columns.
type header struct {
	line      int
	separator rune
	names     []string
	// above is the length of the text before it.
	above int
	// spaced says that a space follows each separator.
	spaced bool
}

// findHeader picks the line and the separator that give the most field names, and
// of equals the first.
func findHeader(head string) (header, error) {
	var best header
	most, number, above, titles := 0, 0, 0, 0
	for line := range strings.Lines(head) {
		number++
		for _, separator := range separators {
			h := header{line: number, separator: separator, above: above}
			h.spaced = separator != '\t' && strings.Count(line, string(separator)+" ") == max(1, strings.Count(line, string(separator)))
			h.names, _ = h.reader(strings.NewReader(line)).Read() // a title need not parse
			if known := h.known(); known > most {
				best, most = h, known
			}
		}
		above += len(line)
		if strings.TrimSpace(line) != "" {
			titles++
		}
		if titles > maxTitleLines {
			break
		}
	}
	first, _, _ := strings.Cut(head, "\n")
	switch {
	case most > 0:
		return best, nil
	case !textfile.IsText([]byte(first)) && len(first) < headBytes:
		return best, &LineError{1, textfile.ErrNotText}
	default:
		return best, &LineError{1, errors.New("this is neither JSON nor a table with a header; name the columns, from " + fieldList)}
	}
}

func (h header) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = h.separator, -1, h.spaced
	return r
}

// known returns how many of the names are fields.
func (h header) known() (count int) {
	for _, name := range h.names {
		if _, ok := fieldsByKey[keyOf(name)]; ok {
			count++
		}
	}
	return count
}

// columns returns the field of each column up to the last that has a name. One
// without a name has the empty field.
func columns(names []string) ([]field, error) {
	var seen row
	var fields []field
	for i, name := range names {
		if isBlank(name) {
			continue
		}
		if err := seen.add(name, ""); err != nil {
			return nil, err
		}
		fields = append(fields, make([]field, i-len(fields))...)
		fields = append(fields, fieldsByKey[keyOf(name)])
	}
	return fields, nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
