package state

import (
	"context"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Why a handler is stopped, other than by its timeout.
var (
	ErrShutdown  error = stopError("the consumer is stopping")
	ErrLeaseLost error = stopError("the consumer could not renew its lease")
	ErrAborted   error = stopError("the task was aborted")
	ErrReplaced  error = stopError("the task was replaced")
)

var errClaimEnded error = stopError("the task has gone on without this handler")

type stopError string

func (c stopError) Error() string { return string(c) }

// Is matches [context.Canceled], since some libraries return a context's cause as their error.
func (stopError) Is(target error) bool { return target == context.Canceled }

// WhyEnded returns what has taken the claim from a handler's attempt, given the task that is stored.
// It returns nil if the claim still stands.
func (t *Task) WhyEnded(stored *Task) error {
	i := slices.IndexFunc(stored.History, func(a layout.Attempt) bool {
		return a.Consumer == t.Claim.Consumer && a.Started == t.Claim.Started
	})
	switch {
	case stored.Running() && stored.Claim.Writer == t.Claim.Writer:
		return nil
	case stored.Origin != t.Origin:
		return ErrReplaced
	case i >= 0 && stored.History[i].Outcome == layout.OutcomeAborted:
		return ErrAborted
	case i >= 0 && stored.History[i].Outcome == layout.OutcomeLost:
		return ErrLeaseLost
	default:
		return errClaimEnded
	}
}
