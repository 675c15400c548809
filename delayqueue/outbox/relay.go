package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/lock"
)

// warnEvery is how often a fault that goes on is logged.
const warnEvery = 15 * time.Second

// Listener calls wake whenever rows may have been committed, and once as it starts. It returns
// when ctx ends or it fails. Wake never blocks.
type Listener func(ctx context.Context, wake func()) error

// RelayOptions are a relay's settings. The zero value is the default.
type RelayOptions struct {
	// Prefix and Retention are as in [delayqueue.Options]. All relays of an outbox must have the same Prefix.
	Prefix    string
	Retention time.Duration
	// Lease is how long after a relay's crash another takes over: 10 seconds by default, and
	// a second at least.
	Lease time.Duration
	// Listen, if set, wakes the relay as soon as a row is committed. On PostgreSQL use pgxoutbox.Listen.
	Listen Listener
	// Poll is how long an idle relay waits before it looks for new rows. The default is a second, or two
	// with Listen.
	Poll time.Duration
	// KeepOnce is how long the records of [Once] are kept at least. The default is 7 days.
	KeepOnce time.Duration
	// Logger takes the relay's logs. Nil is silent.
	Logger *slog.Logger
}

// resolve fills in the defaults, and checks the result.
func (o RelayOptions) resolve() (RelayOptions, error) {
	if o.Listen != nil {
		// pgx pings a connection that has been idle, so each poll can be two queries.
		o.Poll = cmp.Or(o.Poll, 2*time.Second)
	}
	o.Lease, o.Poll, o.KeepOnce = cmp.Or(o.Lease, 10*time.Second), cmp.Or(o.Poll, time.Second), cmp.Or(o.KeepOnce, 7*24*time.Hour)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o, cmp.Or(
		limit.AtLeast("the retention, if it is set,", cmp.Or(o.Retention, state.MinRetention), state.MinRetention),
		limit.AtLeast("the lease", o.Lease, time.Second),
		limit.AtLeast("the time between polls", o.Poll, time.Millisecond),
		limit.AtLeast("the time to keep the records of Once", o.KeepOnce, time.Second),
	)
}

// Relay moves committed rows to their queues in a store, and trims the records of [Once]. Run it
// on any number of replicas: one works, and the others wait to take over. It blocks until ctx
// ends, and then returns nil.
//
// While the database or the store is down, or the store is full, the rows stay where they are, and
// it keeps trying. It fails with [delayqueue.ErrInvalid], [delayqueue.ErrClosed] or
// [delayqueue.ErrNewerFormat], and at the start also with [ErrNoTable] or [delayqueue.ErrDenied].
func (t *Table) Relay(ctx context.Context, store backend.Store, options RelayOptions) error {
	prefix, prefixErr := limit.Prefix(options.Prefix)
	options, err := options.resolve()
	if store == nil {
		err = fmt.Errorf("%w: the store is nil", delayqueue.ErrInvalid)
	}
	if err := cmp.Or(prefixErr, err); err != nil {
		return fail("relay", "", err)
	}
	r := &relay{RelayOptions: options, keyPrefix: prefix, table: t, store: store, wakes: make(chan struct{}, 1)}
	warn := rate.Sometimes{Interval: warnEvery}
	for {
		// Any fault gives up the lock, so that no write of a page that was cut short can land later.
		err := r.lockAndWork(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if !retry.Recoverable(err) || !r.started && (errors.Is(err, ErrNoTable) || errors.Is(err, delayqueue.ErrDenied)) {
			return fail("relay", "", err)
		}
		if errors.Is(err, lock.ErrHeld) {
			r.started = true
			continue
		}
		warn.Do(func() { r.Logger.Warn("cannot move the outbox's rows; they stay where they are", "err", err) })
		r.pause.Wait(ctx)
	}
}

// relay is one call of [Table.Relay].
type relay struct {
	RelayOptions
	// keyPrefix is Prefix or its default, with no final slash.
	keyPrefix string
	table     *Table
	store     backend.Store
	wakes     chan struct{}
	// started says that it has worked or stood by, and pause is the wait after a fault.
	started bool
	pause   retry.Pause
}

// lockAndWork waits for the outbox's lock, and moves rows until something fails. It waits
// only for a while, so that a standby which has lost the database or the store says so.
func (r *relay) lockAndWork(ctx context.Context) error {
	name, err := r.table.prepare(ctx)
	if err != nil {
		return err
	}
	lockName := "outbox-" + name
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting := time.AfterFunc(warnEvery, cancel)
	defer waiting.Stop()
	options := lock.Options{Prefix: r.Prefix, Lease: r.Lease, Wait: true}
	return lock.Run(ctx, r.store, lockName, options, func(ctx context.Context, token int64) error {
		waiting.Stop()
		m := newMover(r, name, backend.Unchanged(layout.NewLockKeys(r.keyPrefix, lockName).Holder, token))
		defer m.closeQueues()
		return r.work(ctx, m)
	})
}

func (r *relay) work(ctx context.Context, m *mover) error {
	r.started = true
	if err := m.finishEarlierMoves(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	if r.Listen != nil {
		background.Go(func() { r.listen(ctx) })
	}
	background.Go(func() { r.keepTrimming(ctx) })

	for first := true; ; first = false {
		found, err := m.movePage(ctx)
		if err != nil {
			return err
		}
		if first {
			r.pause = retry.Pause{}
			r.Logger.Info("moving the outbox's rows")
		}
		if !found {
			select {
			case <-r.wakes:
			case <-time.After(r.Poll):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// listen keeps the listener running.
func (r *relay) listen(ctx context.Context) {
	wake := func() {
		select {
		case r.wakes <- struct{}{}:
		default:
		}
	}
	var pause retry.Pause
	warn := rate.Sometimes{Interval: warnEvery}
	for {
		err := r.Listen(ctx, wake)
		if ctx.Err() != nil {
			return
		}
		warn.Do(func() { r.Logger.Warn("cannot listen for new rows, and finds them by polling for now", "err", err) })
		pause.Wait(ctx)
	}
}
