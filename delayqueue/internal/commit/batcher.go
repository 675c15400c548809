// Package commit gets changes into the store: together with other callers',
// and again if no answer comes.
package commit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
)

const (
	// usualFlights is how many commits are on their way at once. With two, one
	// batch is gathered and sent while the store syncs the other.
	usualFlights = 2
	// urgentFlights keeps the store busy while handlers run between a claim and its result.
	// For enqueues, a third commit only makes the batches smaller.
	urgentFlights = 3
	// maxSkips is how many changes that do not fit are passed over before a batch
	// is sent as it is. It keeps a long queue of clashes from being scanned whole.
	maxSkips = 32
)

// Batcher lets concurrent changes share a commit. It never waits for a batch to
// fill: a batch is what arrived while the earlier ones were on their way.
type Batcher struct {
	store      backend.Store
	maxFlights int
	open       context.Context
	cancel     context.CancelFunc
	sending    sync.WaitGroup

	mu      sync.Mutex
	queue   []*request
	flights int
	limit   int // the most changes in the next commit
}

type request struct {
	change      backend.Change
	callersKeys bool // as in a Call
	// outcome and err are set before done is closed.
	outcome backend.Outcome
	err     error
	done    chan struct{}
}

func (r *request) answer(outcome backend.Outcome, err error) {
	r.outcome, r.err = outcome, err
	close(r.done)
}

// byLease orders requests by the leases that they put keys on.
func byLease(a, b *request) int { return slices.Compare(leasesOf(a.change), leasesOf(b.change)) }

func leasesOf(change backend.Change) (leases []backend.Lease) {
	for _, write := range change.Writes {
		if write.Lease != 0 && !slices.Contains(leases, write.Lease) {
			leases = append(leases, write.Lease)
		}
	}
	return leases
}

// NewBatcher returns a batcher that commits to store.
func NewBatcher(store backend.Store) *Batcher { return newBatcher(store, usualFlights) }

// NewUrgentBatcher returns a batcher for claims and results.
func NewUrgentBatcher(store backend.Store) *Batcher { return newBatcher(store, urgentFlights) }

func newBatcher(store backend.Store, maxFlights int) *Batcher {
	open, cancel := context.WithCancel(context.Background())
	return &Batcher{store: store, maxFlights: maxFlights, open: open, cancel: cancel, limit: backend.MaxChanges}
}

// Close fails what is queued and waits for the commits on their way.
func (b *Batcher) Close() {
	b.mu.Lock()
	b.cancel()
	for _, r := range b.queue {
		r.answer(backend.Outcome{}, backend.ErrClosed)
	}
	b.queue = nil
	b.mu.Unlock()
	b.sending.Wait()
}

// Commit sends a change once, and answers as [backend.Store.Commit] does. If one of
// its leases has ended, it may get [backend.ErrLeaseLost] even though its guards do not hold.
func (b *Batcher) Commit(ctx context.Context, change backend.Change) (backend.Outcome, error) {
	return b.commit(ctx, &request{change: change})
}

func (b *Batcher) commit(ctx context.Context, r *request) (backend.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return backend.Outcome{}, err
	}
	r.done = make(chan struct{})
	if !b.submit(r) {
		return backend.Outcome{}, backend.ErrClosed
	}
	select {
	case <-r.done:
		return r.outcome, r.err
	case <-ctx.Done():
	}
	if b.withdraw(r) {
		return backend.Outcome{}, ctx.Err()
	}
	select {
	case <-r.done:
		return r.outcome, r.err
	default:
		return backend.Outcome{}, fmt.Errorf("%w: %w", backend.ErrOutcomeUnknown, ctx.Err())
	}
}

func (b *Batcher) submit(r *request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open.Err() != nil {
		return false
	}
	b.queue = append(b.queue, r)
	if b.flights < b.maxFlights {
		b.flights++
		b.sending.Go(b.sendBatches)
	}
	return true
}

// withdraw takes a request back, and reports whether it had not been sent.
func (b *Batcher) withdraw(r *request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.queue, r)
	if i >= 0 {
		b.queue = slices.Delete(b.queue, i, i+1)
	}
	return i >= 0
}

func (b *Batcher) sendBatches() {
	for requests := b.nextBatch(); requests != nil; requests = b.nextBatch() {
		b.send(requests)
		runtime.Gosched() // so that the callers just answered can join the next batch
	}
}

// nextBatch takes the oldest requests that may share a commit. If there are none
// it ends the flight.
func (b *Batcher) nextBatch() []*request {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 {
		b.flights--
		return nil
	}
	var batch backend.Batch
	var taken, skipped []*request
	for _, r := range b.queue {
		// The first goes even if no batch takes it, for the store to refuse.
		if batch.Add(r.change) || len(taken) == 0 {
			taken = append(taken, r)
		} else {
			skipped = append(skipped, r)
		}
		if len(taken) == b.limit || len(skipped) == maxSkips || len(batch.Changes()) == 0 {
			break
		}
	}
	b.queue = slices.Replace(b.queue, 0, len(taken)+len(skipped), skipped...)
	return taken
}

func (b *Batcher) send(requests []*request) {
	changes := make([]backend.Change, len(requests))
	for i, r := range requests {
		changes[i] = r.change
	}
	began := time.Now()
	outcomes, err := b.store.Commit(b.open, changes...)
	b.mu.Lock()
	b.limit = nextLimit(b.limit, len(changes), time.Since(began), err)
	b.mu.Unlock()
	switch {
	case err == nil:
		for i, r := range requests {
			r.answer(outcomes[i], nil)
		}
		return
	case divisible(requests, err):
		// One bad change fails a whole commit. Halve it until the bad ones are apart.
		slices.SortStableFunc(requests, byLease)
		b.send(requests[:len(requests)/2])
		b.send(requests[len(requests)/2:])
		return
	case errors.Is(err, context.Canceled) && !errors.Is(err, backend.ErrOutcomeUnknown):
		err = backend.ErrClosed // the context that ended is the batcher's, not a caller's
	}
	for _, r := range requests {
		r.answer(backend.Outcome{}, err)
	}
}

// divisible reports whether err may be the fault of only some of the requests.
//
// Those on the same leases fail together. Trying each alone would take so long that
// the leases of the changes behind them could end too, and so on without end.
func divisible(requests []*request, err error) bool {
	if errors.Is(err, backend.ErrLeaseLost) {
		return slices.ContainsFunc(requests, func(r *request) bool { return byLease(r, requests[0]) != 0 })
	}
	// A login that may not use the queue's own keys fails every change, and a wrong password is slow to refuse.
	denied := errors.Is(err, backend.ErrDenied) && slices.ContainsFunc(requests, func(r *request) bool { return r.callersKeys })
	return (denied || errors.Is(err, backend.ErrInvalid)) && len(requests) > 1
}
