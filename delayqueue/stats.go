package delayqueue

import (
	"cmp"
	"context"
	"time"

	"github.com/delayq/delayq/backend"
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
	s, err := q.count(ctx)
	if err != nil {
		return Stats{}, fail("stats", "", err)
	}
	members, membersErr := q.ledger.Members(ctx)
	paused, pausedErr := q.ledger.Paused(ctx)
	oldest, oldestErr := q.firstOverdue(ctx, q.ledger.Keys.Due, q.ledger.Keys.Deadline)
	if err := cmp.Or(membersErr, pausedErr, oldestErr); err != nil {
		return Stats{}, fail("stats", "", err)
	}
	s.Consumers, s.Paused, s.OldestReady = consumers(members), paused, oldest
	return s, nil
}

func (q *Queue) count(ctx context.Context) (Stats, error) {
	keys := q.ledger.Keys
	n, err := q.ledger.Store.Count(ctx, keys.Task.Range(), keys.Due.Range(), keys.Timer.Range(),
		keys.Run.Range(), keys.Cancelled.Range(), keys.Dead.Range())
	if err != nil {
		return Stats{}, err
	}
	all, waiting := n[0], n[1]
	s := Stats{Queue: q.name, Scheduled: n[2], Running: n[3], Cancelled: n[4], Dead: n[5]}
	s.Ready = waiting - s.Scheduled
	s.Done = max(0, all-waiting-s.Running-s.Cancelled-s.Dead)
	return s, nil
}

// firstOverdue returns the earliest past time in some indexes, or zero.
func (q *Queue) firstOverdue(ctx context.Context, indexes ...layout.Index) (first time.Time, _ error) {
	until := q.ledger.Now() + 1
	for _, index := range indexes {
		overdue := index.Between(layout.Edge(1), layout.Edge(until))
		page, err := q.ledger.Store.List(ctx, backend.Query{Range: overdue, Limit: 1, KeysOnly: true, Wide: true})
		if err != nil {
			return time.Time{}, err
		}
		for _, entry := range page.Entries {
			slot, _ := index.Slot(entry.Key)
			first, until = slot.Time().Std(), slot.Time()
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
