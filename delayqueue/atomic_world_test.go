package delayqueue_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

const (
	// shopKey is a key of the caller's own.
	shopKey = "/shop/order"
	// farOff is later than the end of any test.
	farOff = 100 * time.Hour
)

// puts returns a write of the value "v" for each key.
func puts(keys ...string) (writes []backend.Write) {
	for _, key := range keys {
		writes = append(writes, backend.Put(key, []byte("v"), 0))
	}
	return writes
}

// withTask returns a change that puts a key, and enqueues a task that has the key as its ID.
func withTask(key string) delayqueue.Atomic {
	return delayqueue.Atomic{Writes: puts(key), Enqueue: []delayqueue.Request{{ID: key, Delay: farOff}}}
}

func (w *world) atomically(a delayqueue.Atomic) []*delayqueue.Task {
	w.Helper()
	tasks, err := w.q.Atomically(w.ctx, a)
	w.check(err)
	return tasks
}

// write changes keys as another program would.
func (w *world) write(writes ...backend.Write) {
	w.Helper()
	_, err := w.store.Commit(w.ctx, backend.Change{Writes: writes})
	w.check(err)
}

// entry reads a key that may be outside the queue.
func (w *world) entry(key string) backend.Entry {
	w.Helper()
	entries, _, err := w.store.Get(w.ctx, backend.Ref{Key: key})
	w.check(err)
	return entries[0]
}

func (w *world) endedLease() backend.Lease {
	w.Helper()
	lease, err := w.store.Grant(w.ctx, farOff)
	w.check(err)
	w.check(w.store.Revoke(w.ctx, lease))
	return lease
}

// wantAppliedAt checks that the change of withTask was stored at a revision and never again, or not at all if that is zero.
func (w *world) wantAppliedAt(key string, revision int64) {
	w.Helper()
	for _, entry := range []backend.Entry{w.entry(key), w.entry(root + "task/" + key)} {
		equal(w, "the first put of "+entry.Key, entry.Created, revision)
		equal(w, "the last put of "+entry.Key, entry.Modified, revision)
	}
}

func (w *world) wantText(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q does not mention %q", text, part)
		}
	}
}

// send stands in for one commit. It may call apply, now or later, which passes the commit on to the store.
type send func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error)

func answerLost(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
	return appliedWith(backend.ErrOutcomeUnknown)(apply)
}

func appliedWith(err error) send {
	return func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
		_, _ = apply()
		return nil, err
	}
}

func droppedWith(err error) send {
	return func(func() ([]backend.Outcome, error)) ([]backend.Outcome, error) { return nil, err }
}

// writesShopKey reports whether one of the changes begins with a write to shopKey.
func writesShopKey(changes []backend.Change) bool {
	return slices.ContainsFunc(changes, func(c backend.Change) bool { return len(c.Writes) > 0 && c.Writes[0].Key == shopKey })
}

// scripted is a store that counts the commits that write shopKey, and has a script for the first of them.
type scripted struct {
	backend.Store

	mu     sync.Mutex
	script []send
	sends  int
}

func (s *scripted) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	apply := func() ([]backend.Outcome, error) { return s.Store.Commit(ctx, changes...) }
	if next := s.next(changes); next != nil {
		return next(apply)
	}
	return apply()
}

func (s *scripted) next(changes []backend.Change) send {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !writesShopKey(changes) {
		return nil
	}
	if s.sends++; s.sends > len(s.script) {
		return nil
	}
	return s.script[s.sends-1]
}

func (s *scripted) sent() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sends
}

// script has the world's queue use a scripted store.
func (w *world) script(sends ...send) *scripted {
	store := &scripted{Store: w.store, script: sends}
	w.q = w.open(store, delayqueue.Options{})
	return store
}
