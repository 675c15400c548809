package httpapi

import (
	"fmt"
	"net/http"
	"sync/atomic"
)

const (
	// maxStreams is the most event streams that one handler has open.
	maxStreams = 1024
	// streamRetryAfter is how many seconds a client that is past that should wait.
	streamRetryAfter = "5"
)

var errTooManyStreams = newProblem(http.StatusServiceUnavailable, "unavailable",
	fmt.Sprintf("the server has %d event streams open, which is the limit; try again, or try another server", maxStreams))

// streamCount is how many event streams a handler has open. Only their number is limited, and
// not their memory together: one that is behind the store holds a message of its watch.
type streamCount struct{ open atomic.Int32 }

// add reports whether another stream may open. If so, call remove at its end.
func (c *streamCount) add() bool {
	if c.open.Add(1) > maxStreams {
		c.remove()
		return false
	}
	return true
}

func (c *streamCount) remove() { c.open.Add(-1) }
