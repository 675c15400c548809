package state

import (
	"errors"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// ErrNoHandler is why a task of an unknown kind is snoozed.
var ErrNoHandler = errors.New("no handler for kind")

// LackedHandler reports whether an attempt found no handler for its kind.
func LackedHandler(a layout.Attempt) bool {
	// Release 1 has no field for this, and knows it by the start of the error.
	return a.NoHandler || a.Outcome == layout.OutcomeSnoozed && strings.HasPrefix(a.Error, ErrNoHandler.Error())
}

const longNoHandlerDelay = time.Minute

// noHandlerDelay is short while a deployment may explain the lack of a handler, and
// then long, so that a mistyped kind does not fill the store with rewrites.
func (t *Task) noHandlerDelay() time.Duration {
	if len(t.History) == MaxHistory && LackedHandler(t.History[0]) {
		return longNoHandlerDelay
	}
	return 5 * time.Second
}
