package connect

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
)

// With runs work on the store at a URL, and dials only when work first uses it.
// So the library refuses bad input before any connection is tried, and no command
// repeats its rules.
//
// If the dialling fails, With ends work's context and returns that failure: a
// consumer or watcher waits for an outage to end, but must not wait for a wrong address.
func With(ctx context.Context, url string, work func(context.Context, backend.Store) error) error {
	return with(ctx, func(ctx context.Context) (backend.Store, error) { return Open(ctx, url) }, work)
}

// WithWaiting is like [With], but dials again for as long as the store does not answer, and
// calls on the store block meanwhile. It tells dialled the result of each try.
func WithWaiting(ctx context.Context, url string, dialled func(error), work func(context.Context, backend.Store) error) error {
	return with(ctx, func(ctx context.Context) (backend.Store, error) {
		for {
			store, err := Open(ctx, url)
			if dialled(err); !errors.Is(err, backend.ErrUnavailable) {
				return store, err
			}
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(redialPause):
			}
		}
	}, work)
}

const redialPause = time.Second

func with(ctx context.Context, open func(context.Context) (backend.Store, error), work func(context.Context, backend.Store) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	store := &lazyStore{dial: func() (backend.Store, error) {
		opened, err := open(ctx)
		if err != nil {
			cancel()
		}
		return opened, err
	}}
	err := work(ctx, store)
	_ = store.Close() // every write has been answered
	if store.err != nil && !errors.Is(store.err, backend.ErrClosed) {
		return store.err
	}
	return err
}

// lazyStore is a [backend.Store] that dials once, at its first use.
type lazyStore struct {
	dial func() (backend.Store, error)

	once  sync.Once // sets store or err
	store backend.Store
	err   error
}

var _ backend.Inspector = (*lazyStore)(nil)

func (l *lazyStore) open() error {
	l.once.Do(func() { l.store, l.err = l.dial() })
	return l.err
}

func (l *lazyStore) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if err := l.open(); err != nil {
		return nil, 0, err
	}
	return l.store.Get(ctx, refs...)
}

func (l *lazyStore) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if err := l.open(); err != nil {
		return backend.Page{}, err
	}
	return l.store.List(ctx, query)
}

func (l *lazyStore) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if err := l.open(); err != nil {
		return nil, err
	}
	return l.store.Count(ctx, ranges...)
}

func (l *lazyStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := l.open(); err != nil {
		return nil, err
	}
	return l.store.Commit(ctx, changes...)
}

func (l *lazyStore) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	if err := l.open(); err != nil {
		return func(yield func(backend.Update, error) bool) { yield(backend.Update{}, err) }
	}
	return l.store.Watch(ctx, keys, from)
}

func (l *lazyStore) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	if err := l.open(); err != nil {
		return 0, err
	}
	return l.store.Grant(ctx, ttl)
}

func (l *lazyStore) Renew(ctx context.Context, lease backend.Lease) error {
	if err := l.open(); err != nil {
		return err
	}
	return l.store.Renew(ctx, lease)
}

func (l *lazyStore) Revoke(ctx context.Context, lease backend.Lease) error {
	if err := l.open(); err != nil {
		return err
	}
	return l.store.Revoke(ctx, lease)
}

func (l *lazyStore) Space(ctx context.Context) (backend.Space, error) {
	inspector, err := l.inspector()
	if err != nil {
		return backend.Space{}, err
	}
	return inspector.Space(ctx)
}

func (l *lazyStore) Inspect(ctx context.Context) (backend.Health, error) {
	inspector, err := l.inspector()
	if err != nil {
		return backend.Health{}, err
	}
	return inspector.Inspect(ctx)
}

func (l *lazyStore) inspector() (backend.Inspector, error) {
	if err := l.open(); err != nil {
		return nil, err
	}
	if inspector, ok := l.store.(backend.Inspector); ok {
		return inspector, nil
	}
	return nil, errors.ErrUnsupported
}

func (l *lazyStore) Close() error {
	l.once.Do(func() { l.err = backend.ErrClosed })
	if l.store == nil {
		return nil
	}
	return l.store.Close()
}
