package delayqueue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// noHandler starts the reason that a task of an unknown kind is snoozed with.
const noHandler = "no handler for kind"

// lackedHandler reports whether an attempt found no handler for its kind.
func lackedHandler(a Attempt) bool {
	return a.Outcome == OutcomeSnoozed && strings.HasPrefix(a.Error, noHandler)
}

// noHandlerSnooze is short while a deployment may explain the lack, and then
// long, so that a mistyped kind does not fill the store with rewrites.
func noHandlerSnooze(history []Attempt) time.Duration {
	if len(history) == state.MaxHistory && lackedHandler(history[0]) {
		return time.Minute
	}
	return 5 * time.Second
}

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
		return fmt.Errorf("%s %q: %w", noHandler, task.Kind, Snooze(noHandlerSnooze(task.History)))
	}
	for _, wrap := range slices.Backward(middleware) {
		handler = wrap(handler)
	}
	return handler.Handle(ctx, task)
}
