// Package observe tells metrics of the attempts that a queue starts and ends.
//
// A user asks for metrics by opening a queue on a store that wraps another, and may wrap
// that store again. So the queue cannot find it by its type. Instead each commit carries
// the [Queue] in its context, and a store that finds it there adds its [Observer].
package observe

import (
	"context"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Observer is told of a transition once this process knows that it has stored it. Its
// methods are called concurrently, and must not block.
type Observer interface {
	AttemptStarted(claim layout.Claim)
	AttemptEnded(attempt layout.Attempt)
}

// Queue is an [Observer] that passes everything on to the observers of one queue. It is
// safe for concurrent use.
type Queue struct {
	Prefix, Name string

	observers sync.Map // a set of Observer
}

// NewQueue returns a queue with no observers, and the store that it must commit to.
func NewQueue(store backend.Store, keys layout.Keys) (*Queue, backend.Store) {
	q := &Queue{Prefix: keys.Prefix, Name: keys.Queue}
	return q, queueStore{store, q}
}

type contextKey struct{}

// queueStore puts a queue in the context of each commit.
type queueStore struct {
	backend.Store
	queue *Queue
}

func (s queueStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	return s.Store.Commit(context.WithValue(ctx, contextKey{}, s.queue), changes...)
}

// FromContext returns the queue that is making a commit, if it is a queue that does.
func FromContext(ctx context.Context) (*Queue, bool) {
	q, ok := ctx.Value(contextKey{}).(*Queue)
	return q, ok
}

// Add adds an observer, which must be comparable, unless the queue has it already.
func (q *Queue) Add(observer Observer) { q.observers.LoadOrStore(observer, nil) }

// AttemptStarted implements [Observer].
func (q *Queue) AttemptStarted(claim layout.Claim) {
	for observer := range q.observers.Range {
		observer.(Observer).AttemptStarted(claim)
	}
}

// AttemptEnded implements [Observer].
func (q *Queue) AttemptEnded(attempt layout.Attempt) {
	for observer := range q.observers.Range {
		observer.(Observer).AttemptEnded(attempt)
	}
}
