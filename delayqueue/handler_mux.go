package delayqueue

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Middleware wraps a handler in another, to log, measure or recover.
type Middleware func(next Handler) Handler

// Mux is a [Handler] that passes each task to the handler for its kind. Its zero
// value is ready, and it is safe for concurrent use.
//
// A task whose kind has no handler is snoozed for a few seconds with that
// reason, so that it survives a deployment in which its producer is the newer.
// After ten tries it is snoozed for a minute at a time.
type Mux struct {
	mu         sync.RWMutex
	handlers   map[string]Handler
	middleware []Middleware
}

// Register sets the handler for a kind, in place of any earlier one.
func (m *Mux) Register(kind string, handler Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.handlers == nil {
		m.handlers = make(map[string]Handler)
	}
	m.handlers[kind] = handler
}

// Use wraps every handler, whenever it is registered. The first middleware is
// the outermost.
func (m *Mux) Use(middleware ...Middleware) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.middleware = append(m.middleware, middleware...)
}

// Handle runs a task through the middleware and the handler for its kind.
func (m *Mux) Handle(ctx context.Context, task *Task) error {
	m.mu.RLock()
	handler, middleware := m.handlers[task.Kind], m.middleware
	m.mu.RUnlock()
	if handler == nil {
		return &state.VerdictError{Err: fmt.Errorf("%w %q", state.ErrNoHandler, task.Kind), Result: state.Result{Outcome: layout.OutcomeSnoozed}}
	}
	for _, wrap := range slices.Backward(middleware) {
		handler = wrap(handler)
	}
	return handler.Handle(ctx, task)
}
