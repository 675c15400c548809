// Package consumertest has what the tests of the consumer's parts share.
package consumertest

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Lease is that of the members which [Queue.Join] makes.
const Lease = 10 * time.Second

// Silent is a logger that writes nothing.
var Silent = slog.New(slog.DiscardHandler)

// Queue is one test's queue, on the memory backend and on fake time.
type Queue struct {
	*testing.T
	Store  *memory.Store
	Ledger *ledger.Ledger
	Keys   layout.Keys
}

// Run runs a test on a new queue.
func Run(t *testing.T, test func(*Queue)) {
	synctest.Test(t, func(t *testing.T) {
		q := &Queue{T: t, Store: memory.New(), Keys: layout.NewKeys("/test", "q")}
		t.Cleanup(func() { q.Check(q.Store.Close()) })
		q.Ledger = q.Open(q.Store)
		test(q)
	})
}

// Open returns the queue's ledger as another process would have it.
func (q *Queue) Open(store backend.Store) *ledger.Ledger {
	l := ledger.New(store, q.Keys, ledger.Options{Retention: time.Hour})
	q.Cleanup(l.Close)
	return l
}

// Check ends the test if there is an error.
func (q *Queue) Check(err error) {
	q.Helper()
	if err != nil {
		q.Fatal(err)
	}
}

// Join adds a member, which stops renewing its lease when the test ends.
func (q *Queue) Join(l *ledger.Ledger, host string) *membership.Membership {
	q.Helper()
	m, err := membership.Join(q.Context(), l, membership.Config{Member: layout.Member{Host: host}, Lease: Lease, Logger: Silent})
	q.Check(err)
	q.Cleanup(m.Close)
	return m
}

// Enqueue stores a task that is due after a delay, and returns its index entry.
func (q *Queue) Enqueue(id string, delay time.Duration) layout.IndexEntry {
	q.Helper()
	r := layout.Record{ScheduledFor: q.Ledger.Now().Add(delay), MaxAttempts: 5, Timeout: time.Hour}
	t, err := q.Ledger.Add(q.Context(), id, false, r, state.Enqueue(r, state.Replace))
	q.Check(err)
	return t.IndexEntry()
}

// Claim starts the task in an index entry for a member, behind the back of any worker.
func (q *Queue) Claim(indexEntry layout.IndexEntry, by ledger.Member, visibility time.Duration) state.Task {
	q.Helper()
	t, _, err := q.Ledger.Claim(q.Context(), group.Candidate{Entry: layout.Entry{IndexEntry: indexEntry}}, by, visibility)
	q.Check(err)
	return t
}

// Task returns a task once everything else is at rest.
func (q *Queue) Task(id string) *state.Task {
	q.Helper()
	synctest.Wait()
	t, err := q.Ledger.Current(q.Context(), id)
	q.Check(err)
	return &t
}

// Has reports whether a key exists, once everything else is at rest.
func (q *Queue) Has(key string) bool {
	q.Helper()
	synctest.Wait()
	revision, err := q.Ledger.LastWritten(q.Context(), key)
	q.Check(err)
	return revision != 0
}

// Write changes the store behind everyone's back.
func (q *Queue) Write(writes ...backend.Write) {
	q.Helper()
	_, err := q.Store.Commit(context.Background(), backend.Change{Writes: writes})
	q.Check(err)
}

// Equal ends the test unless got is want.
func Equal[T comparable](q *Queue, what string, got, want T) {
	q.Helper()
	if got != want {
		q.Fatalf("%s is %v, want %v", what, got, want)
	}
}
