package delayqueue

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// Stats describe a queue. The counts are of one moment; Done and Cancelled are
// of the tasks that are still retained.
type Stats struct {
	Queue     string `json:"queue"`
	Scheduled int64  `json:"scheduled"`
	Ready     int64  `json:"ready"`
	Running   int64  `json:"running"`
	Done      int64  `json:"done"`
	Cancelled int64  `json:"cancelled"`
	Dead      int64  `json:"dead"`
	Paused    bool   `json:"paused"`
	// OldestReady is the due time of the task that has waited longest past it, or
	// zero if none is overdue. A delivery's deadline counts as a due time.
	OldestReady time.Time `json:"oldest_ready,omitzero"`
	// Schedules is how many schedules the queue has, paused or not.
	Schedules int64 `json:"schedules,omitempty"`
	// ActiveSchedules is how many of those have a tick to come: they are not paused, and have not ended.
	ActiveSchedules int64 `json:"active_schedules,omitempty"`
	// OldestTick is the oldest overdue tick of a schedule that is not paused, with its offset
	// added, or zero if there is none. Among many schedules with jitter, it is the oldest of a
	// sample. See [ScheduleInfo.Overdue].
	OldestTick time.Time `json:"oldest_tick,omitzero"`
	// Consumers are oldest first.
	Consumers []ConsumerInfo `json:"consumers"`
}

// ConsumerInfo describes a consumer that holds a lease on the queue.
type ConsumerInfo struct {
	_ [0]func() // not comparable, so that it can gain any field

	ID     string         `json:"id"`
	Host   string         `json:"host"`
	Status ConsumerStatus `json:"status"`
	// Concurrency is zero for one that serves [Queue.Receive].
	Concurrency int `json:"concurrency"`
	// Working says that it claims tasks: it leads, or it has a share.
	Working bool `json:"working"`
}

// Stats counts the tasks in each state, and lists the consumers. It reads no
// task, but the store spends time on every key.
func (q *Queue) Stats(ctx context.Context) (Stats, error) {
	s, err := q.stats(ctx)
	return s, fail("stats", "", err)
}

// stats counts everything in one call, and makes another only for what is there to read.
func (q *Queue) stats(ctx context.Context) (Stats, error) {
	keys, now := q.ledger.Keys, q.ledger.Now()
	n, err := q.ledger.Store.Count(ctx,
		keys.Task.Range(), keys.Due.Range(), keys.Timer.Range(), keys.Run.Range(), keys.Cancelled.Range(), keys.Dead.Range(),
		layout.Only(keys.Paused), keys.Consumer.Range(),
		keys.Due.Through(now), keys.Deadline.Through(now),
		keys.AllSchedules(), keys.Tick.Through(now), keys.ExtendedTick.Through(now), keys.AllTicks())
	if err != nil {
		return Stats{}, err
	}
	all, waiting, hasMembers, hasOverdue, hasOverdueTick := n[0], n[1], n[7] > 0, n[8]+n[9] > 0, n[11]+n[12] > 0
	s := Stats{Queue: q.name, Scheduled: n[2], Running: n[3], Cancelled: n[4], Dead: n[5], Paused: n[6] > 0, Schedules: n[10]}
	s.Ready, s.ActiveSchedules = waiting-s.Scheduled, n[13]
	s.Done = max(0, all-waiting-s.Running-s.Cancelled-s.Dead)

	var members ledger.Members
	if hasMembers {
		if members, err = q.ledger.Members(ctx); err != nil {
			return Stats{}, err
		}
	}
	s.Consumers = consumers(members)
	if hasOverdue {
		if s.OldestReady, err = q.firstOverdue(ctx, now, keys.Due, keys.Deadline); err != nil {
			return Stats{}, err
		}
	}
	if hasOverdueTick {
		if s.OldestTick, err = q.ledger.OldestOverdueTick(ctx, now); err != nil {
			return Stats{}, err
		}
	}
	return s, nil
}

// firstOverdue returns the earliest time up to now in some indexes, or zero.
func (q *Queue) firstOverdue(ctx context.Context, now layout.Time, indexes ...layout.Index) (first time.Time, _ error) {
	until := now
	for _, index := range indexes {
		page, err := q.ledger.Store.List(ctx, backend.Query{Range: index.Through(until), Limit: 1, KeysOnly: true, Wide: true})
		if err != nil {
			return time.Time{}, err
		}
		for _, entry := range page.Entries {
			indexEntry, _ := index.IndexEntry(entry.Key)
			first, until = indexEntry.Time().Std(), indexEntry.Time()
		}
	}
	return first, nil
}

func consumers(members ledger.Members) []ConsumerInfo {
	list, workers := make([]ConsumerInfo, len(members)), members.Workers()
	for i, m := range members {
		list[i] = ConsumerInfo{ID: m.ID, Host: m.Host, Status: StatusStandby, Concurrency: m.Concurrency, Working: workers.Has(m.ID)}
		if m.Draining {
			list[i].Status = StatusDraining
		} else if m.ID == members.Leader().ID {
			list[i].Status = StatusLeader
		}
	}
	return list
}

const (
	maxForecastSteps = 96
	maxForecastStep  = 365 * 24 * time.Hour
)

// Forecast returns how many waiting tasks become due in each of the next steps of time: up to 96 of them,
// of up to a year each. It leaves out schedules' ticks.
func (q *Queue) Forecast(ctx context.Context, step time.Duration, steps int) ([]int64, error) {
	if step <= 0 || step > maxForecastStep || steps < 1 || steps > maxForecastSteps {
		return nil, fail("forecast", "", fmt.Errorf("%w: a forecast has 1 to %d steps of up to a year, not %d of %v",
			ErrInvalid, maxForecastSteps, steps, step))
	}
	ranges := make([]backend.Range, steps)
	for i, start := 0, q.ledger.Now(); i < steps; i, start = i+1, start.Add(step) {
		ranges[i] = q.ledger.Keys.Due.Between(layout.Edge(start), layout.Edge(start.Add(step)))
	}
	counts, err := chunk.Count(ctx, q.ledger.Store, ranges...)
	return counts, fail("forecast", "", err)
}
