package delayqueue_test

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// shortLease is soon over, yet a busy machine can keep it up.
const shortLease = 5 * time.Second

// replica is a consumer with a queue and a link to the store of its own.
type replica struct {
	w        *world
	link     *link
	statuses chan delayqueue.ConsumerStatus
	// signal asks it to stop, and stop also waits until it has.
	signal, stop func()
}

// consume starts a consumer, and returns once it has joined.
func (w *world) consume(options delayqueue.ConsumeOptions, handle delayqueue.HandlerFunc) *replica {
	w.Helper()
	return w.consumeBy(time.Now, options, handle)
}

// ahead returns a clock that is wrong by a fixed time.
func ahead(skew time.Duration) func() time.Time {
	return func() time.Time { return time.Now().Add(skew) }
}

// consumeBy is consume with a clock of the consumer's own.
func (w *world) consumeBy(clock func() time.Time, options delayqueue.ConsumeOptions, handle delayqueue.HandlerFunc) *replica {
	w.Helper()
	ctx, cancel := context.WithCancel(w.ctx)
	r := &replica{w: w, link: newLink(w.store), statuses: make(chan delayqueue.ConsumerStatus, 100), signal: cancel}
	q := w.open(r.link, delayqueue.Options{Clock: clock})
	joined := make(chan struct{})
	join := sync.OnceFunc(func() { close(joined) })
	options.OnStatus = func(status delayqueue.ConsumerStatus) {
		r.statuses <- status
		join()
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := q.Consume(ctx, handle, options); err != nil {
			w.Error(err)
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(func() {
		r.link.mend()
		r.stop()
	})
	receive(w, joined)
	return r
}

// await skips the replica's statuses up to the given one.
func (r *replica) await(want delayqueue.ConsumerStatus) {
	r.w.Helper()
	for status := delayqueue.ConsumerStatus(""); status != want; {
		status = receive(r.w, r.statuses)
	}
}

func succeed(context.Context, *delayqueue.Task) error { return nil }

// delivery is a running attempt. Its handler returns what is sent on result.
type delivery struct {
	*delayqueue.Task
	at     time.Time
	ctx    context.Context
	result chan<- error
}

// manual returns a handler that leaves each attempt to the test, and that obeys
// its context.
func manual() (delayqueue.HandlerFunc, <-chan delivery) {
	deliveries := make(chan delivery, 1000)
	return func(ctx context.Context, task *delayqueue.Task) error {
		result := make(chan error, 1)
		deliveries <- delivery{Task: task, at: time.Now(), ctx: ctx, result: result}
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}, deliveries
}

// link is a connection to a store that a test can cut. To the other consumers a
// cut is the same as a crash.
type link struct {
	backend.Store
	// renewed tells a waiting receiver that a lease has been renewed.
	renewed chan struct{}

	mu   sync.Mutex
	up   chan struct{} // closed while the link is cut
	down bool
}

func newLink(store backend.Store) *link {
	return &link{Store: store, renewed: make(chan struct{}), up: make(chan struct{})}
}

func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = true
	close(l.up)
}

func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		l.down, l.up = false, make(chan struct{})
	}
}

func (l *link) state() (cut <-chan struct{}, down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up, l.down
}

func (l *link) isDown() bool {
	_, down := l.state()
	return down
}

func (l *link) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if l.isDown() {
		return nil, 0, backend.ErrUnavailable
	}
	return l.Store.Get(ctx, refs...)
}

func (l *link) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if l.isDown() {
		return backend.Page{}, backend.ErrUnavailable
	}
	return l.Store.List(ctx, query)
}

func (l *link) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if l.isDown() {
		return nil, backend.ErrUnavailable
	}
	return l.Store.Commit(ctx, changes...)
}

func (l *link) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	if l.isDown() {
		return 0, backend.ErrUnavailable
	}
	return l.Store.Grant(ctx, ttl)
}

func (l *link) Renew(ctx context.Context, lease backend.Lease) error {
	if l.isDown() {
		return backend.ErrUnavailable
	}
	if err := l.Store.Renew(ctx, lease); err != nil {
		return err
	}
	select {
	case l.renewed <- struct{}{}:
	default:
	}
	return nil
}

func (l *link) Revoke(ctx context.Context, lease backend.Lease) error {
	if l.isDown() {
		return backend.ErrUnavailable
	}
	return l.Store.Revoke(ctx, lease)
}

func (l *link) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		cut, _ := l.state()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-cut:
				cancel()
			case <-ctx.Done():
			}
		}()
		for update, err := range l.Store.Watch(ctx, keys, from) {
			select {
			case <-cut:
				yield(backend.Update{}, backend.ErrUnavailable)
				return
			default:
			}
			if !yield(update, err) {
				return
			}
		}
	}
}
