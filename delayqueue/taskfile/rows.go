package taskfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const (
	// headBytes is how much of a file its format and its header are looked for in.
	headBytes = 64 << 10
	// readBytes bounds how far a parser reads ahead.
	readBytes = 4 << 10
)

var (
	startsObject = regexp.MustCompile(`^\s*\{`)
	// A table's title may start with a bracket too.
	startsArray = regexp.MustCompile(`^\s*\[\s*([\[\]{"]|$)`)
)

// row is one task of a file. If it has a problem, the rows after it can still be read.
type row struct {
	cells
	line    int
	problem error
}

// rowReader returns a file's rows in order. Any error ends the reading, and [io.EOF] is the good end.
type rowReader interface{ next() (row, error) }

// rows starts a reading of the file, in whichever format it has.
func (f *File) rows() (rowReader, error) {
	text, err := f.source.Text()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(text, headBytes)
	head, err := buffered.Peek(headBytes)
	j := jsonReader{in: &meter{r: buffered}, inArray: startsArray.Match(head)}
	j.decoder = json.NewDecoder(j.in)
	switch {
	case err != nil && (!errors.Is(err, io.EOF) || isBlank(strings.Trim(string(head), separators+" \r\n"))):
		return nil, err
	case !j.inArray && !startsObject.Match(head):
		return f.openTable(string(head), buffered)
	case f.options.ownColumns():
		return nil, &LineError{1, errors.New("this is JSON, and only a table's columns can be mapped or made a payload")}
	case j.inArray:
		_, _ = j.decoder.Token() // the bracket, which head has
	}
	return j, nil
}

// meter counts the lines that a parser has taken, and fails it once a single task
// has taken too much.
type meter struct {
	r      io.Reader
	breaks int
	// taken is the number of bytes since the parser last set it to zero.
	taken int
}

func (m *meter) Read(p []byte) (int, error) {
	if m.taken > textfile.MaxRecord {
		return 0, textfile.ErrTooLong
	}
	n, err := m.r.Read(p[:min(len(p), readBytes)])
	m.taken += n
	m.breaks += countBreaks(p[:n])
	return n, err
}

// lineOf returns the line on which a tail of what the meter has passed begins.
func (m *meter) lineOf(tail []byte) int { return 1 + m.breaks - countBreaks(tail) }

func countBreaks(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
