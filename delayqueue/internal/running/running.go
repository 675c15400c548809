// Package running is what a handler's context holds of its attempt. A consumer and package
// queuetest each make one, and the calls that take a handler's context use it.
package running

import (
	"context"
	"fmt"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

var errReturned = fmt.Errorf("%w: the handler has returned; make this call before it does", backend.ErrInvalid)

// Attempt collects what a handler wants stored with its success. Change stands for the public
// Atomic, which this package cannot import. It is safe for concurrent use.
type Attempt[Change any] struct {
	Task state.Task
	// Prefix is the start of the queue's keys.
	Prefix string
	// Draining is closed when the consumer begins to stop.
	Draining <-chan struct{}
	// StoreCheckpoint returns once a checkpoint is durable.
	StoreCheckpoint func(context.Context, layout.Bytes) error

	mu     sync.Mutex
	change *Change // nil until something is added
	result layout.Bytes
	// tooLong says that the last result was refused.
	tooLong, ended bool
}

type contextKey struct{}

// From returns the attempt of a handler's context, or nil.
func From[Change any](ctx context.Context) *Attempt[Change] {
	a, _ := ctx.Value(contextKey{}).(*Attempt[Change])
	return a
}

// UpdateChange replaces the change, which is nil at first, unless update fails.
func (a *Attempt[Change]) UpdateChange(update func(before *Change) (Change, error)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return errReturned
	}
	change, err := update(a.change)
	if err == nil {
		a.change = &change
	}
	return err
}

// SetResult replaces the result. One that is too long leaves none.
func (a *Attempt[Change]) SetResult(data []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return errReturned
	}
	if err := limit.Output("result", data); err != nil {
		a.result, a.tooLong = "", true
		return err
	}
	a.result, a.tooLong = layout.Bytes(data), false
	return nil
}

// Checkpoint checks a checkpoint, and stores it.
func (a *Attempt[Change]) Checkpoint(ctx context.Context, data []byte) error {
	a.mu.Lock()
	ended := a.ended
	a.mu.Unlock()
	if ended {
		return errReturned
	}
	if err := limit.Output("checkpoint", data); err != nil {
		return err
	}
	return a.StoreCheckpoint(ctx, layout.Bytes(data))
}

// Run calls the handler, and refuses all calls after that. It returns the handler's result and,
// if that is a success, any change that goes with it.
func (a *Attempt[Change]) Run(ctx context.Context, handle func(context.Context) error) (state.Result, *Change) {
	defer a.end() // after a panic too
	err := handle(context.WithValue(ctx, contextKey{}, a))
	if a.end(); err != nil {
		return a.ResultOf(err), nil
	}
	return a.ResultOf(nil), a.change
}

// ResultOf reads what the handler returns. If the attempt is nil, it goes by the error alone.
func (a *Attempt[Change]) ResultOf(err error) state.Result {
	result := state.ResultOf(err)
	if a == nil {
		return result
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case err == nil && a.tooLong:
		return result.WithoutOutput(limit.OutputTooLong("result"))
	case err == nil:
		result.Output = a.result
	case a.tooLong && result.Outcome == layout.OutcomeFailed:
		// The handler may have stopped short of its end, so the task is not done either.
		result.Permanent, result.WorkDone, result.Error = true, true, "not tried again, since its result was too long: "+result.Error
	}
	return result
}

func (a *Attempt[Change]) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ended = true
}
