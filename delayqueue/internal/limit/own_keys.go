package limit

import "context"

type ownKeys struct{}

// WithOwnKeys returns a context in which an atomic change may use keys under delayq's
// prefix. It is for delayq's other packages, whose keys are there.
func WithOwnKeys(ctx context.Context) context.Context { return context.WithValue(ctx, ownKeys{}, true) }

// AllowsOwnKeys reports whether ctx comes from [WithOwnKeys].
func AllowsOwnKeys(ctx context.Context) bool { return ctx.Value(ownKeys{}) != nil }
