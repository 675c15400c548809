package ledger

import (
	"context"
	"errors"
	"iter"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/space"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// existingBytes bounds the stored tasks that are read because a new task has their ID.
	// Their size has nothing to do with that of the new task.
	existingBytes = 32 << 20
	// largeRecord is the size that a task is taken to have until it has been read.
	largeRecord = limit.MaxPayload
	// smallOutput is the size of a result or a checkpoint that the room kept for each task allows for.
	smallOutput = 256
)

// Add is [Ledger.Update] for a transition that stores r as a new task. Most IDs are free,
// so it writes before it reads, unless inUse says that this one probably is not.
//
// It fails with backend.ErrFull, and stores nothing, if the store would have too little
// room left to run the tasks that it has.
func (l *Ledger) Add(ctx context.Context, id string, inUse bool, r layout.Record, transition state.Transition) (state.Task, error) {
	done, err := l.admission.Admit(ctx, recordBytes(id, r))
	if err != nil {
		return state.Task{}, err
	}
	defer done()
	if !inUse {
		t := state.Task{ID: id}
		if err := l.write(ctx, &t, transition, nil); !errors.Is(err, retry.ErrConflict) {
			return t, err
		}
	}
	return l.updateExisting(ctx, id, transition)
}

// updateExisting reads a task and updates it.
func (l *Ledger) updateExisting(ctx context.Context, id string, transition state.Transition) (t state.Task, err error) {
	release, err := l.readExisting(ctx, 1, func() (bytes int, err error) {
		t, err = l.Current(ctx, id)
		return recordBytes(id, t.Record), err
	})
	defer release()
	if err != nil {
		return t, err
	}
	return l.Update(ctx, t, transition)
}

// readExisting calls read once there is memory for some stored tasks. It then holds as many
// bytes as read returned, until release is called.
func (l *Ledger) readExisting(ctx context.Context, tasks int, read func() (bytes int, err error)) (release func(), err error) {
	most := int64(tasks) * largeRecord
	if err := l.existing.Acquire(ctx, most); err != nil {
		return func() {}, err
	}
	bytes, err := read()
	held := min(int64(bytes), most)
	l.existing.Release(most - held)
	return func() { l.existing.Release(held) }, err
}

// admitRewrite tells the admission of a record whose attempt has ended, and returns what
// to store of it. Such a write is never refused, so while space is short the record must
// not grow.
func (l *Ledger) admitRewrite(id string, r layout.Record) layout.Record {
	if l.admission.Rewrite(recordBytes(id, r)) {
		return state.WithLastAttempt(r)
	}
	return r
}

// admitOutput reserves space for a result or a checkpoint, or fails with backend.ErrFull.
func (l *Ledger) admitOutput(ctx context.Context, data layout.Bytes) (done func(), err error) {
	if len(data) <= smallOutput {
		return func() {}, nil
	}
	return l.admission.Admit(ctx, data.StoredSize())
}

// AdmitResult reserves space for the output of a success. If there is none, it returns the success without
// its output, since a full store must still be able to finish its tasks. If ctx ends before the store has
// told its size, the output is let in.
func (l *Ledger) AdmitResult(ctx context.Context, result state.Result) (_ state.Result, done func()) {
	done, err := l.admitOutput(ctx, result.Output)
	if err == nil {
		return result, done
	}
	if errors.Is(err, backend.ErrFull) {
		result = result.WithoutOutput(err)
	}
	return result, func() {}
}

// NewMeter returns a meter of the store's space, as it looks to this queue.
func (l *Ledger) NewMeter() *space.Meter {
	queues := func(ctx context.Context) iter.Seq2[string, error] {
		return new(QueueFinder).Names(ctx, l.Store, l.Keys.Prefix)
	}
	return &space.Meter{Store: l.Store, Inspector: l.inspector, Keys: l.Keys, Queues: queues}
}

// recordBytes estimates the size of a record without encoding it.
func recordBytes(id string, r layout.Record) int {
	const fixedFields, attemptFields, laneFields = 200, 130, 200
	bytes := fixedFields + len(id) + len(r.Kind) + len(r.Payload) + r.Checkpoint.StoredSize() + r.Result.StoredSize()
	if r.Entry(id).HasLane() {
		bytes += laneFields + len(id) + 3*len(r.Group) // which is in its record, its entry and its lane
	}
	for name, value := range r.Headers {
		bytes += len(name) + len(value)
	}
	for _, attempt := range r.History {
		bytes += attemptFields + layout.StoredSize(attempt.Error)
	}
	return bytes
}
