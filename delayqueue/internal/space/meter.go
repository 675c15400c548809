package space

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	// reservePerTask is for the one attempt that a record remembers when space is short,
	// and for the timer of its retry.
	reservePerTask = 700
	// countedQueues is how many queues have their tasks counted, all in four calls. Those
	// of any further queues are estimated from the number of keys.
	countedQueues = 48
	// keysPerTask is the fewest keys that an unfinished task has.
	keysPerTask = 2
	// backlogSample is how many waiting tasks stand for the size of all.
	backlogSample = 8
	// countPause, times the time that counting took, is how long the counts are reused.
	countPause = 20
	// recountShare is the part of the quota, as a divisor, that a store must grow or shrink by
	// to be counted before that pause is over. Bytes that were not counted are reserved for
	// at their worst, and many of them would refuse tasks that fit.
	recountShare = 64
)

// Meter measures a store for one queue. It is not safe for concurrent use.
type Meter struct {
	Store backend.Store
	// Inspector is nil if the store is not one.
	Inspector backend.Inspector
	Keys      layout.Keys
	// Queues yields the names of the queues under the prefix, in the order of their keys.
	Queues func(context.Context) iter.Seq2[string, error]

	// reserved is the result of the last count that succeeded, and live is what was in use then.
	reserved, live int64
	// liveAtLastTry is what was in use at the last count, even if it failed.
	liveAtLastTry int64
	countAgain    time.Time
}

// Measure returns the store's usage. An error means only that the store did not tell
// it this time.
func (m *Meter) Measure(ctx context.Context) (Usage, error) {
	if m.Inspector == nil {
		return Usage{}, nil
	}
	space, err := m.Inspector.Space(ctx)
	if errors.Is(err, backend.ErrDenied) || errors.Is(err, errors.ErrUnsupported) {
		return Usage{}, nil
	}
	// At worst, all that is in use is small waiting tasks. Counting them costs by
	// their number, so it is left until that would matter.
	u := Usage{Space: space, Reserved: 2 * space.Live}
	if err != nil || u.Quota == 0 || u.Free() > u.Quota/8 {
		return u, err
	}
	change := max(space.Live-m.liveAtLastTry, m.liveAtLastTry-space.Live)
	if began := time.Now(); !began.Before(m.countAgain) || change > u.Quota/recountShare {
		// If counting fails or takes too long, the size is still worth having.
		if reserved, err := m.reserve(ctx, space); err == nil {
			m.reserved, m.live = reserved, space.Live
		}
		m.liveAtLastTry, m.countAgain = space.Live, began.Add(countPause*time.Since(began))
	}
	// What has been added since the count is taken at its worst too.
	counted := min(u.Reserved, m.reserved)
	u.Reserved = min(u.Reserved, counted+2*max(0, space.Live-m.live))
	u.guessed = u.Reserved - counted
	return u, nil
}

func (m *Meter) reserve(ctx context.Context, space backend.Space) (int64, error) {
	tasks, err := m.unfinishedInAllQueues(ctx)
	if errors.Is(err, backend.ErrDenied) {
		tasks, err = chunk.Total(ctx, m.Store, m.Keys.Due.Range(), m.Keys.Run.Range())
	}
	if err != nil || space.SelfCompacting {
		return tasks * reservePerTask, err
	}
	attempt, err := m.attemptSize(ctx)
	if err != nil {
		return 0, err
	}
	waiting, err := chunk.Total(ctx, m.Store, m.Keys.Due.Range())
	return max(tasks*reservePerTask, waiting*attempt), err
}

func (m *Meter) unfinishedInAllQueues(ctx context.Context) (int64, error) {
	var indexes, rest []backend.Range
	for name, err := range m.Queues(ctx) {
		if err != nil {
			return 0, err
		}
		keys := layout.NewKeys(m.Keys.Prefix, name)
		if len(indexes) == 2*countedQueues {
			rest = append(rest, backend.Range{Start: string(keys.Root), End: m.Keys.AllQueues().Range.End})
			break
		}
		indexes = append(indexes, keys.Due.Range(), keys.Run.Range())
	}
	tasks, err := chunk.Total(ctx, m.Store, indexes...)
	if err != nil {
		return 0, err
	}
	keys, err := chunk.Total(ctx, m.Store, rest...)
	return tasks + keys/keysPerTask, err
}

// attemptSize estimates the history that one attempt at a waiting task will write.
func (m *Meter) attemptSize(ctx context.Context) (int64, error) {
	page, err := m.Store.List(ctx, backend.Query{Range: m.Keys.Due.Range(), Limit: backlogSample, KeysOnly: true, Wide: true})
	if err != nil || len(page.Entries) == 0 {
		return 0, err
	}
	refs := make([]backend.Ref, len(page.Entries))
	for i, entry := range page.Entries {
		indexEntry, _ := m.Keys.Due.IndexEntry(entry.Key)
		refs[i].Key = m.Keys.Task.Key(indexEntry.ID())
	}
	records, _, err := m.Store.Get(ctx, refs...)
	if err != nil {
		return 0, err
	}
	var bytes int
	for _, record := range records {
		bytes += len(record.Value)
	}
	return writeSize(bytes / len(records)), nil
}
