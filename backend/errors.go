package backend

import (
	"errors"
	"fmt"
)

// Every backend gives the same error for the same case. Match with [errors.Is].
var (
	// ErrCompacted means that the store has dropped the revision asked for.
	ErrCompacted = errors.New("history is compacted")
	// ErrAhead means that the store has not reached the revision asked for, as
	// after a restore from a backup.
	ErrAhead = errors.New("revision is ahead of the store")
	// ErrLeaseLost means that a lease has ended.
	ErrLeaseLost = errors.New("lease lost")
	// ErrFull means that the store is out of space. A commit that gets it may
	// still have been applied.
	ErrFull = errors.New("store is full")
	// ErrDenied means that the login failed or lacks a permission.
	ErrDenied = errors.New("access denied")
	// ErrUnavailable means that the store did not answer. A commit that gets it
	// was not applied and never will be.
	ErrUnavailable = errors.New("store is unavailable")
	// ErrOutcomeUnknown means that a commit was sent and not answered. It may
	// have been applied, and it may still be.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrInvalid means that a request is malformed or past a limit. Repeating it
	// cannot help.
	ErrInvalid = errors.New("invalid input")
	// ErrNewerFormat means that a later release has written the data, which is left
	// as it is.
	ErrNewerFormat = errors.New("stored format is newer")
	// ErrClosed means that Close was called.
	ErrClosed = errors.New("already closed")
)

// CompactedError ends a watch whose next revision the store has dropped. It
// matches [ErrCompacted].
type CompactedError struct {
	// Oldest is the oldest revision that a watch can start from.
	Oldest int64
}

// Error names the oldest revision left.
func (e *CompactedError) Error() string {
	return fmt.Sprintf("%v: the oldest revision left is %d", ErrCompacted, e.Oldest)
}

// Unwrap returns [ErrCompacted].
func (e *CompactedError) Unwrap() error { return ErrCompacted }
