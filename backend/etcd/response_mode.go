package etcd

import (
	"errors"
	"fmt"

	"github.com/delayq/delayq/backend"
)

// etcd sends a watcher that is behind up to a thousand revisions in one response,
// which can be over a gigabyte. It cuts a response into fragments of about 2 MiB if it
// is asked to, but the time for that grows with the square of a fragment's events.
// So a watch starts with whole responses, and opens its stream again in another way
// when the present one proves wrong for the history that it reads.

const (
	// responseLimit is the most bytes in one message of a watch stream.
	responseLimit = 32 << 20
	// denseResponseLimit replaces it when the events are too small for fragments.
	denseResponseLimit = 128 << 20
	// maxFragmentEvents is the most events that etcd puts in a fragment at a tolerable speed.
	maxFragmentEvents = 2000
)

var (
	// errResponseTooLarge reaches the caller only when no mode is left to try.
	errResponseTooLarge = fmt.Errorf("%w: etcd sent a watch a message of over %d MiB", backend.ErrUnavailable, denseResponseLimit>>20)
	errFragmentsTooSlow = errors.New("the events are too small for fragments")
)

// responseMode says how a stream gets its responses.
type responseMode struct {
	fragments bool
	// limit is the most bytes in one response or fragment.
	limit int
}

var (
	wholeResponses      = responseMode{limit: responseLimit}
	fragmentedResponses = responseMode{limit: responseLimit, fragments: true}
	largeResponses      = responseMode{limit: denseResponseLimit}
	// lastResort takes its first response in fragments, however slow that is.
	lastResort = responseMode{limit: denseResponseLimit, fragments: true}
)

// after returns the mode to try after an error, if another one would help.
//
// Asking for fragments does not rule out a large response: etcd sends a response whole
// if it is ready before the watcher's creation has been confirmed.
func (t responseMode) after(err error) (next responseMode, ok bool) {
	tooLarge := errors.Is(err, errResponseTooLarge)
	switch {
	case tooLarge && t == wholeResponses:
		return fragmentedResponses, true
	case tooLarge && t == fragmentedResponses, errors.Is(err, errFragmentsTooSlow):
		return largeResponses, true
	case tooLarge && t == largeResponses:
		return lastResort, true
	default:
		return t, false
	}
}
