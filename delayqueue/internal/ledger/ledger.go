// Package ledger reads and writes one queue's tasks. It joins the transition
// table to the store, and is the only way in for callers and consumers alike.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/commit"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/observe"
	"github.com/delayq/delayq/delayqueue/internal/retention"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/space"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/wheel"
)

const (
	// maxRefs is the most keys that one Get should ask for. etcd passes a larger
	// read through its log, as if it were a write.
	maxRefs = 128
	// MaxRead is the most tasks that one read should ask for, at two keys each.
	MaxRead = maxRefs / 2
)

// Ledger is one queue in one store. It is safe for concurrent use.
type Ledger struct {
	Store backend.Store
	Keys  layout.Keys
	// Clock is the wall clock that due times are judged by.
	Clock func() time.Time

	// Memory is the store, if that is the memory backend with no wrapper around it.
	Memory *memory.Store

	inspector backend.Inspector // nil if the store is not one
	logger    *slog.Logger
	observers *observe.Queue
	// urgent commits claims and every write to a running task, and batcher commits the
	// rest. So a task that is due never waits behind a bulk of enqueues.
	urgent, batcher *commit.Batcher
	admission       *space.Admission
	// scheduleReads serves UpdateSchedule, which is called for many schedules at once.
	scheduleReads *sharedReader
	// existing has a share for each stored task that a call of Add has in memory.
	existing *semaphore.Weighted
	// retained has the leases of done and cancelled tasks. Timers has those of the other keys
	// that end at a set time.
	timers, retained *wheel.Wheel
	retention        time.Duration // zero leaves it to the defaults
	defaults         defaultsCache
	cap              *retention.Cap
	trimming         ownTrimming
	lastStamp        atomic.Int64
}

// Options are a ledger's settings. One that only reads needs none.
type Options struct {
	// Retention is how long the tasks that it finishes are kept. Zero means the queue's default.
	Retention time.Duration
	// MaxRetained, unless it is zero, becomes the queue's cap of finished tasks.
	MaxRetained int
	Logger      *slog.Logger
}

// New returns a ledger that has not touched the store yet.
func New(store backend.Store, keys layout.Keys, options Options) *Ledger {
	inspector, _ := store.(backend.Inspector)
	inMemory, _ := store.(*memory.Store)
	observers, store := observe.NewQueue(format.Checked(store, keys.Prefix), keys)
	l := &Ledger{
		inspector:     inspector,
		Store:         store,
		Keys:          keys,
		Clock:         time.Now,
		Memory:        inMemory,
		logger:        cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		observers:     observers,
		urgent:        commit.NewUrgentBatcher(store),
		batcher:       commit.NewBatcher(store),
		scheduleReads: newSharedReader(store),
		existing:      semaphore.NewWeighted(existingBytes),
		timers:        wheel.New(store),
		retained:      wheel.New(store),
		retention:     options.Retention,
	}
	l.defaults.reading = semaphore.NewWeighted(1)
	trimmer := &retention.Trimmer{Store: store, Keys: keys, Now: l.Now, Logger: l.logger}
	l.admission = space.NewAdmission(l.NewMeter(), retention.NewCleaner(trimmer).CleanUp)
	l.cap = retention.NewCap(trimmer, options.MaxRetained, l.everyConsumerTrims)
	l.trimming.open, l.trimming.cancel = context.WithCancel(context.Background())
	return l
}

// Now returns the present as it is stored.
func (l *Ledger) Now() layout.Time { return layout.TimeOf(l.Clock()) }

// NewStamp returns the present, or else a later time than it has returned before.
func (l *Ledger) NewStamp(now layout.Time) layout.Time {
	for {
		last := l.lastStamp.Load()
		if stamp := max(last+1, int64(now)); l.lastStamp.CompareAndSwap(last, stamp) {
			return layout.Time(stamp)
		}
	}
}

// Close stops the ledger's background work. It leaves the store open.
func (l *Ledger) Close() {
	l.admission.Close()
	l.batcher.Close()
	l.urgent.Close()
	l.scheduleReads.close()
	l.trimming.close()
}

// Read returns tasks as they are now, and the revision that it saw. It makes one
// read, however large they are. For more than a few tasks, use [Ledger.ReadEach].
func (l *Ledger) Read(ctx context.Context, ids ...string) ([]state.Task, int64, error) {
	entries, revision, err := l.readEntries(ctx, ids)
	if err != nil {
		return nil, 0, err
	}
	tasks := make([]state.Task, len(ids))
	for i, id := range ids {
		tasks[i] = state.Load(id, entries[2*i], entries[2*i+1])
	}
	return tasks, revision, nil
}

// ReadEach yields a task for each ID, in order. It reads about [chunk.Bytes] of them
// at a time, so they are not of one revision. An error is the last thing that it yields.
func (l *Ledger) ReadEach(ctx context.Context, ids []string) iter.Seq2[state.Task, error] {
	return func(yield func(state.Task, error) bool) {
		var sizer chunk.Sizer
		for some := range chunk.Split(&sizer, ids) {
			entries, _, err := l.readEntries(ctx, some)
			if err != nil {
				yield(state.Task{}, err)
				return
			}
			for i, id := range some {
				sizer.Saw(len(entries[2*i].Value) + len(entries[2*i+1].Value))
				if !yield(state.Load(id, entries[2*i], entries[2*i+1]), nil) {
					return
				}
			}
		}
	}
}

// readEntries returns two entries for each ID: its record, and then its claim.
func (l *Ledger) readEntries(ctx context.Context, ids []string) ([]backend.Entry, int64, error) {
	refs := make([]backend.Ref, 0, 2*len(ids))
	for _, id := range ids {
		refs = append(refs, l.refsOf(id)...)
	}
	return l.Store.Get(ctx, refs...)
}

// refsOf returns the keys that [state.Load] needs.
func (l *Ledger) refsOf(id string) []backend.Ref {
	return []backend.Ref{{Key: l.Keys.Task.Key(id)}, {Key: l.Keys.Run.Key(id)}}
}

// Current returns one task as it is now, and retries the store's temporary errors.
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

// readWithRetries is the store's Get, with retries of its temporary errors.
func (l *Ledger) readWithRetries(ctx context.Context, refs ...backend.Ref) (entries []backend.Entry, revision int64, err error) {
	err = retry.While(ctx, retry.Transient, func() (err error) {
		entries, revision, err = l.Store.Get(ctx, refs...)
		return err
	})
	return entries, revision, err
}

// readBack reads one key, and retries the store's temporary errors.
func (l *Ledger) readBack(ctx context.Context, ref backend.Ref) (backend.Entry, error) {
	entries, _, err := l.readWithRetries(ctx, ref)
	if err != nil {
		return backend.Entry{}, err
	}
	return entries[0], nil
}

// readKey returns the present entry of one key.
func (l *Ledger) readKey(ctx context.Context, key string) (backend.Entry, error) {
	entries, _, err := l.Store.Get(ctx, backend.Ref{Key: key})
	if err != nil {
		return backend.Entry{}, err
	}
	return entries[0], nil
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
	// StoredBytes is the size of the record and the claim. Only [Ledger.Inspect] sets it.
	StoredBytes int
}

// Inspect is Read with a look at each waiting task's timer.
func (l *Ledger) Inspect(ctx context.Context, ids ...string) ([]Snapshot, error) {
	return l.inspect(ctx, ids, false)
}

func (l *Ledger) inspect(ctx context.Context, ids []string, summary bool) ([]Snapshot, error) {
	for {
		entries, revision, err := l.readEntries(ctx, ids)
		if err != nil {
			return nil, err
		}
		snapshots := make([]Snapshot, len(ids))
		for i, id := range ids {
			record, claim := entries[2*i], entries[2*i+1]
			snapshots[i].StoredBytes = len(record.Value) + len(claim.Value)
			if summary {
				record.Value = layout.Summary(record.Value)
			}
			snapshots[i].Task = state.Load(id, record, claim)
		}
		snapshots, err = l.withTimers(ctx, snapshots, revision)
		if !errors.Is(err, backend.ErrCompacted) {
			return snapshots, err
		}
	}
}

func (l *Ledger) withTimers(ctx context.Context, snapshots []Snapshot, revision int64) ([]Snapshot, error) {
	var waiting []*Snapshot
	var refs []backend.Ref
	for i, t := range snapshots {
		if t.Waiting() {
			waiting = append(waiting, &snapshots[i])
			refs = append(refs, backend.Ref{Key: l.Keys.Timer.At(t.IndexEntry()), Revision: revision})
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
