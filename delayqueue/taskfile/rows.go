package taskfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"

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

// rows yields the tasks of a text in any of the formats. After a [*LineError] it
// goes on if the format lets it find the next task.
func rows(text io.Reader) iter.Seq2[row, error] {
	buffered := bufio.NewReaderSize(text, headBytes)
	head, err := buffered.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return func(yield func(row, error) bool) { yield(row{}, err) }
	case startsObject.Match(head):
		return newJSONReader(&meter{r: buffered}).objects
	case startsArray.Match(head):
		return newJSONReader(&meter{r: buffered}).array
	default:
		return tableRows(string(head), buffered)
	}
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

func countBreaks(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
