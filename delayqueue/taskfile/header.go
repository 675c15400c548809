package taskfile

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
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
	width     int // how many names it has
	// above is the length of the text before it.
	above int
	// spaced says that a space follows each separator.
	spaced bool
}

// findHeader picks the line and the separator that give the most field names, and of equals the first.
// A header of the user's own names may have none: that is the first line with several cells.
func findHeader(head string, o Options) header {
	var best header
	first := header{line: 1, separator: ','}
	most, number, above, titles := 0, 0, 0, 0
	for line := range strings.Lines(head) {
		number++
		for _, separator := range separators {
			h := header{line: number, separator: separator, above: above}
			h.spaced = separator != '\t' && strings.Count(line, string(separator)+" ") == max(1, strings.Count(line, string(separator)))
			names, _ := h.reader(strings.NewReader(line)).Read() // a title need not parse
			h.width = len(slices.DeleteFunc(slices.Clone(names), isBlank))
			if score := o.score(names); score > most {
				best, most = h, score
			}
			if h.width > first.width && (first.width < 2 || first.line == number) {
				first = h
			}
		}
		if above += len(line); !isBlank(line) {
			titles++
		}
		if titles > maxTitleLines {
			break
		}
	}
	// A line that has other names too may be a row with a cell such as "Due", if a line above is as wide.
	if most == 0 || most < best.width && best.width <= first.width {
		return first
	}
	return best
}

// score counts a line's fields. A column that the user has chosen outweighs all others.
func (o Options) score(names []string) (score int) {
	for _, name := range names {
		if fields, chosen := o.fieldsOf(name); chosen {
			score += maxColumns
		} else {
			score += len(fields)
		}
	}
	return score
}

func (h header) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = h.separator, -1, h.spaced
	return r
}
