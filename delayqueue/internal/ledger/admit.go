package ledger

import (
	"context"
	"iter"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/space"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Add is [Ledger.Update] for a transition that stores r as a new task. It fails
// with backend.ErrFull, and stores nothing, if that would leave the store too
// little room to run the tasks that it has.
func (l *Ledger) Add(ctx context.Context, t state.Task, r layout.Record, transition state.Transition) (state.Task, error) {
	done, err := l.admission.Admit(ctx, recordBytes(t.ID, r))
	if err != nil {
		return state.Task{}, err
	}
	defer done()
	return l.Update(ctx, t, transition)
}

// admitResult tells the admission of a record whose attempt has ended, and returns what
// to store of it. Such a write is never refused, so while space is short the record must
// not grow.
func (l *Ledger) admitResult(id string, r layout.Record) layout.Record {
	if l.admission.Rewrite(recordBytes(id, r)) {
		return state.WithShortHistory(r)
	}
	return r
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
	const fixedFields, attemptFields = 200, 130
	bytes := fixedFields + len(id) + len(r.Kind) + len(r.Payload)
	for name, value := range r.Headers {
		bytes += len(name) + len(value)
	}
	for _, attempt := range r.History {
		bytes += attemptFields + layout.StoredSize(attempt.Error)
	}
	return bytes
}
