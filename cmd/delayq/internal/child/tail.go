package child

import (
	"io"
	"strings"
)

// tailBytes leaves room for the exit status in the kilobyte that an attempt keeps.
const tailBytes = 800

// tail is a writer that remembers the end of what passes through it.
type tail struct {
	copyTo io.Writer
	last   []byte
}

func (t *tail) Write(p []byte) (int, error) {
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(p) // a broken log must not break the command
	}
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(t.last), ""))
}
