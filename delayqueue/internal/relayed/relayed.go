// Package relayed marks the atomic changes that an outbox's relay makes. Those go through the public
// API, but differ from a caller's in two ways: they may use keys under delayq's prefix, and they
// do not wait for other writers of their task.
package relayed

import (
	"context"
	"errors"
)

// ErrContended means that another process changed the task first. Nothing was written.
var ErrContended = errors.New("another process is changing the task")

// Change is what the relay knows of a change.
type Change struct {
	// InUse says that the task probably exists.
	InUse bool
}

type contextKey struct{}

// Context returns a context in which an atomic change is the relay's.
func (c Change) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, c)
}

// FromContext reports whether ctx comes from [Change.Context].
func FromContext(ctx context.Context) (Change, bool) {
	c, ok := ctx.Value(contextKey{}).(Change)
	return c, ok
}
