package metrics

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/observe"
)

// observedStore tells its activity of a store's faults, and of the queues that commit to it.
type observedStore struct {
	backend.Store
	activity *activity
}

var _ backend.Inspector = (*observedStore)(nil)

// note counts an error, unless the caller brought it about by giving up.
func (s *observedStore) note(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return s.activity.failed(err)
}

func (s *observedStore) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	entries, revision, err := s.Store.Get(ctx, refs...)
	return entries, revision, s.note(err)
}

func (s *observedStore) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	page, err := s.Store.List(ctx, query)
	return page, s.note(err)
}

func (s *observedStore) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	counts, err := s.Store.Count(ctx, ranges...)
	return counts, s.note(err)
}

func (s *observedStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if queue, ok := observe.FromContext(ctx); ok {
		s.activity.observe(queue)
	}
	outcomes, err := s.Store.Commit(ctx, changes...)
	return outcomes, s.note(err)
}

func (s *observedStore) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		for update, err := range s.Store.Watch(ctx, keys, from) {
			if !yield(update, s.note(err)) {
				return
			}
		}
	}
}

func (s *observedStore) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	lease, err := s.Store.Grant(ctx, ttl)
	return lease, s.note(err)
}

func (s *observedStore) Renew(ctx context.Context, lease backend.Lease) error {
	return s.note(s.Store.Renew(ctx, lease))
}

func (s *observedStore) Revoke(ctx context.Context, lease backend.Lease) error {
	return s.note(s.Store.Revoke(ctx, lease))
}

// Space is not counted, since a login that may not ask for it is no fault.
func (s *observedStore) Space(ctx context.Context) (backend.Space, error) {
	if inspector, ok := s.Store.(backend.Inspector); ok {
		return inspector.Space(ctx)
	}
	return backend.Space{}, errors.ErrUnsupported
}

func (s *observedStore) Inspect(ctx context.Context) (backend.Health, error) {
	if inspector, ok := s.Store.(backend.Inspector); ok {
		return inspector.Inspect(ctx)
	}
	return backend.Health{}, errors.ErrUnsupported
}

// ObserveLock is called by package lock, whose tries for a held lock are only reads.
func (s *observedStore) ObserveLock(taken bool) {
	result := "held"
	if taken {
		result = "taken"
	}
	s.activity.locks.WithLabelValues(result).Inc()
}
