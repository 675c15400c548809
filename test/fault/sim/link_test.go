package sim_test

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// weather is the state of a link.
type weather int

const (
	fair weather = iota
	// cut refuses at once.
	cut
	// slow delays requests, answers and events by up to a second.
	slow
	// lossy applies requests and loses half of the answers.
	lossy
	// stalled holds requests, and may deliver them after their callers gave up.
	stalled
)

const (
	callTimeout = 2 * time.Second
	latency     = 3 * time.Millisecond
)

// link is one actor's connection to the store.
type link struct {
	backend.Store
	// late counts the writes that are on their way after their callers gave up.
	late *sync.WaitGroup
	// applied is given each write that the store has applied.
	applied func(write backend.Write, revision int64)
	health  health

	mu      sync.Mutex
	dice    *rand.Rand
	weather weather
	// endTrouble is set unless the weather is fair.
	endTrouble  func()
	frozenUntil time.Time
}

func (l *link) set(w weather) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endTrouble != nil {
		defer l.endTrouble()
	}
	if l.weather, l.endTrouble = w, nil; w != fair {
		l.endTrouble = l.health.trouble()
	}
}

// freeze holds all requests, answers and events for a time, and then returns. To the others
// that is a stopped process, although its timers and handlers go on.
func (l *link) freeze(length time.Duration) {
	defer l.health.trouble()()
	l.mu.Lock()
	l.frozenUntil = time.Now().Add(length)
	l.mu.Unlock()
	time.Sleep(length)
}

// roll waits out a freeze. Then it returns the weather, and a number from 0 up to 1.
func (l *link) roll() (weather, float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for time.Now().Before(l.frozenUntil) {
		left := time.Until(l.frozenUntil)
		l.mu.Unlock()
		time.Sleep(left)
		l.mu.Lock()
	}
	return l.weather, l.dice.Float64()
}

func wait(ctx context.Context, limit time.Duration, share float64) bool {
	select {
	case <-time.After(time.Duration(share * float64(limit))):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// carry runs a request through the weather. If no answer comes it fails with lost.
func carry[T any](ctx context.Context, l *link, lost error, request func(context.Context) (T, error)) (T, error) {
	var none T
	w, chance := l.roll()
	if w != fair {
		defer l.health.trouble()() // which may outlast the weather
	}
	trip := latency
	switch w {
	case cut:
		return none, backend.ErrUnavailable
	case stalled:
		l.late.Go(func() {
			if anyway := context.WithoutCancel(ctx); chance < 0.5 && wait(anyway, 4*callTimeout, chance) {
				_, _ = request(anyway)
			}
		})
		wait(ctx, callTimeout, 1)
		return none, lost
	case slow:
		trip = time.Second
	}
	if !wait(ctx, trip, chance) {
		return none, ctx.Err()
	}
	answer, err := request(ctx)
	if w, chance = l.roll(); !wait(ctx, trip, chance) || w == cut || w == lossy && chance < 0.5 {
		return none, lost
	}
	return answer, err
}

func (l *link) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	page, err := carry(ctx, l, backend.ErrUnavailable, func(ctx context.Context) (page backend.Page, err error) {
		page.Entries, page.Revision, err = l.Store.Get(ctx, refs...)
		return page, err
	})
	return page.Entries, page.Revision, err
}

func (l *link) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	l.health.repeat(ctx, "list "+query.Range.Start)
	page, err := carry(ctx, l, backend.ErrUnavailable, func(ctx context.Context) (backend.Page, error) { return l.Store.List(ctx, query) })
	if err != nil && query.Range.Start == workload.ConsumerFolder {
		l.health.fail(ctx, "list "+query.Range.Start) // it may not know that it leads
	}
	return page, err
}

func (l *link) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	return carry(ctx, l, backend.ErrOutcomeUnknown, func(ctx context.Context) ([]backend.Outcome, error) {
		outcomes, err := l.Store.Commit(ctx, changes...)
		for i, outcome := range outcomes {
			for _, write := range changes[i].Writes {
				if outcome.Applied {
					l.applied(write, outcome.Revision)
				}
			}
		}
		return outcomes, err
	})
}

func (l *link) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	return carry(ctx, l, backend.ErrUnavailable, func(ctx context.Context) (backend.Lease, error) { return l.Store.Grant(ctx, ttl) })
}

func (l *link) Renew(ctx context.Context, lease backend.Lease) error {
	_, err := carry(ctx, l, backend.ErrUnavailable, func(ctx context.Context) (bool, error) { return true, l.Store.Renew(ctx, lease) })
	return err
}

func (l *link) Revoke(ctx context.Context, lease backend.Lease) error {
	l.health.abandon(lease)
	_, err := carry(ctx, l, backend.ErrUnavailable, func(ctx context.Context) (bool, error) { return true, l.Store.Revoke(ctx, lease) })
	return err
}

// Space and Inspect make the link a [backend.Inspector] if its store is one.
func (l *link) Space(ctx context.Context) (backend.Space, error) {
	inspector, ok := l.Store.(backend.Inspector)
	if !ok {
		return backend.Space{}, errors.ErrUnsupported
	}
	return carry(ctx, l, backend.ErrUnavailable, inspector.Space)
}

func (l *link) Inspect(ctx context.Context) (backend.Health, error) {
	inspector, ok := l.Store.(backend.Inspector)
	if !ok {
		return backend.Health{}, errors.ErrUnsupported
	}
	return carry(ctx, l, backend.ErrUnavailable, inspector.Inspect)
}

func (l *link) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		l.health.repeat(ctx, "watch "+keys.Start)
		for update, err := range l.Store.Watch(ctx, keys, from) {
			w, chance := l.roll()
			if w == slow || w == stalled {
				end := l.health.trouble()
				wait(ctx, time.Second, chance)
				end()
			}
			if w == cut || w == stalled {
				err = backend.ErrUnavailable
			}
			if err != nil {
				if keys.Contains(workload.ProbeKey) || keys.Contains(workload.ConsumerFolder) {
					l.health.fail(ctx, "watch "+keys.Start) // it cannot see a probe, or that it leads
				}
				yield(backend.Update{}, err)
				return
			}
			if !yield(update, nil) {
				return
			}
		}
	}
}
