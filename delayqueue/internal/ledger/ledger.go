// Package ledger reads and writes one queue's tasks. It joins the transition
// table to the store, and is the only way in for callers and consumers alike.
package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/wheel"
)

const (
	// maxRefs is the most keys that one Get should ask for. etcd passes a larger
	// read through its log, as if it were a write.
	maxRefs = 128
	// MaxRead is the most tasks that one read should ask for, at two keys each. It
	// also bounds the memory that their payloads take.
	MaxRead = maxRefs / 2
)

// Ledger is one queue in one store. It is safe for concurrent use.
type Ledger struct {
	Store backend.Store
	Keys  layout.Keys
	// Clock is the wall clock that due times are judged by.
	Clock func() time.Time

	inspector backend.Inspector // nil if the store is not one
	gate      *gate
	batcher   *commit.Batcher
	timers    *wheel.Wheel
	retention *wheel.Retention
}

// New returns a ledger that keeps finished tasks for a period, or the last
// maxRetained that it finished if that is less.
func New(store backend.Store, keys layout.Keys, retention time.Duration, maxRetained int) *Ledger {
	inspector, _ := store.(backend.Inspector)
	store = format.Checked(store, keys.Prefix)
	l := &Ledger{
		inspector: inspector,
		Store:     store,
		Keys:      keys,
		Clock:     time.Now,
		batcher:   commit.NewBatcher(store),
		timers:    wheel.New(store),
		retention: wheel.NewRetention(store, retention, maxRetained),
	}
	l.gate = newGate(l.headroom)
	return l
}

// Now returns the present as it is stored.
func (l *Ledger) Now() layout.Time { return layout.TimeOf(l.Clock()) }

// Close stops the ledger's background work. It leaves the store open.
func (l *Ledger) Close() {
	l.gate.close()
	l.batcher.Close()
	l.retention.Close()
}

// Read returns tasks as they are now, and the revision that it saw.
func (l *Ledger) Read(ctx context.Context, ids ...string) ([]state.Task, int64, error) {
	refs := make([]backend.Ref, 0, 2*len(ids))
	for _, id := range ids {
		refs = append(refs, backend.Ref{Key: l.Keys.Task.Key(id)}, backend.Ref{Key: l.Keys.Run.Key(id)})
	}
	entries, revision, err := l.Store.Get(ctx, refs...)
	if err != nil {
		return nil, 0, err
	}
	tasks := make([]state.Task, len(ids))
	for i, id := range ids {
		tasks[i] = state.Load(id, entries[2*i], entries[2*i+1])
	}
	return tasks, revision, nil
}

// Current returns one task as it is now, and waits out the store's passing faults.
func (l *Ledger) Current(ctx context.Context, id string) (t state.Task, err error) {
	err = retry.While(ctx, retry.Transient, func() error {
		tasks, _, err := l.Read(ctx, id)
		if err == nil {
			t = tasks[0]
		}
		return err
	})
	return t, err
}

// Revision returns the store's revision. It asks about a key of the queue's own,
// since a login may be able to read no other.
func (l *Ledger) Revision(ctx context.Context) (int64, error) {
	_, revision, err := l.Store.Get(ctx, backend.Ref{Key: string(l.Keys.Root)})
	return revision, err
}

// Snapshot is a task, and whether its timer has fired.
type Snapshot struct {
	state.Task
	Fired bool
}

// Inspect is Read with a look at each waiting task's timer.
func (l *Ledger) Inspect(ctx context.Context, ids ...string) ([]Snapshot, error) {
	for {
		tasks, revision, err := l.Read(ctx, ids...)
		if err != nil {
			return nil, err
		}
		snapshots, err := l.withTimers(ctx, tasks, revision)
		if !errors.Is(err, backend.ErrCompacted) {
			return snapshots, err
		}
	}
}

func (l *Ledger) withTimers(ctx context.Context, tasks []state.Task, revision int64) ([]Snapshot, error) {
	snapshots := make([]Snapshot, len(tasks))
	var waiting []*Snapshot
	var refs []backend.Ref
	for i, t := range tasks {
		snapshots[i].Task = t
		if t.Waiting() {
			waiting = append(waiting, &snapshots[i])
			refs = append(refs, backend.Ref{Key: l.Keys.Timer.At(t.Slot()), Revision: revision})
		}
	}
	if len(refs) == 0 {
		return snapshots, nil
	}
	timers, _, err := l.Store.Get(ctx, refs...)
	if err != nil {
		return nil, err
	}
	for i, s := range waiting {
		s.Fired = !timers[i].Exists()
	}
	return snapshots, nil
}
