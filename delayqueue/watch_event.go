package delayqueue

import (
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// EventType names a transition. Later releases may add types.
type EventType string

// The types of event.
const (
	// EventEnqueued starts a task.
	EventEnqueued EventType = "enqueued"
	// EventReplaced starts a task in place of an unfinished one.
	EventReplaced EventType = "replaced"
	// EventRescheduled moves a waiting task.
	EventRescheduled EventType = "rescheduled"
	// EventDue says that a task's timer fired, because the leader deleted it or its lease ended.
	EventDue EventType = "due"
	// EventStarted says that a consumer claimed the task.
	EventStarted EventType = "started"
	// EventRetrying says that an attempt failed or was lost, and another is due.
	EventRetrying EventType = "retrying"
	// EventSnoozed says that the handler snoozed the task.
	EventSnoozed EventType = "snoozed"
	// EventReleased says that the consumer handed the task back.
	EventReleased EventType = "released"
	// EventDone says that an attempt succeeded.
	EventDone EventType = "done"
	// EventDead says that the task failed for good.
	EventDead EventType = "dead"
	// EventCancelled says that the task was cancelled.
	EventCancelled EventType = "cancelled"
	// EventPurged says that a dead task was removed.
	EventPurged EventType = "purged"
	// EventGap says that the store has dropped revisions that the watcher has not
	// seen. It has a Gap and no Task, and comes only with [WatchOptions.Rebuild].
	EventGap EventType = "gap"
)

var eventTypes = []EventType{
	EventEnqueued, EventReplaced, EventRescheduled, EventDue, EventStarted,
	EventRetrying, EventSnoozed, EventReleased, EventDone, EventDead, EventCancelled,
	EventPurged, EventGap,
}

func checkEventTypes(types []EventType) error {
	for _, t := range types {
		if !slices.Contains(eventTypes, t) {
			return fmt.Errorf("%w: there is no event type %.40q; choose from %v", ErrInvalid, t, eventTypes)
		}
	}
	return nil
}

// Event is one transition of one task.
type Event struct {
	// Revision is the store's revision of the transition. Several events can
	// share one.
	Revision int64 `json:"revision"`
	// Next is where to watch from so as to miss nothing after this event. If more
	// events share this revision it is this revision, so some may come again.
	Next int64     `json:"next"`
	Type EventType `json:"type"`
	// Time is when it happened, by the clock of whoever wrote it. For [EventDue]
	// it is the due time. A purge and a gap have none.
	Time time.Time `json:"time,omitzero"`
	// Task is the task just after the transition, or just before a purge.
	Task *Task `json:"task,omitempty"`
	// Partial says that the store had compacted the task's record before it could
	// be read, so that Task has little more than its ID and due time.
	Partial bool `json:"partial,omitempty"`
	// Gap is set for [EventGap].
	Gap *Gap `json:"gap,omitempty"`
	// Rebuilt says that the event lies in a gap, and was rebuilt from the task's record. The task's earlier
	// events in that gap are lost.
	Rebuilt bool `json:"rebuilt,omitempty"`

	// run tells apart the tasks that have had this ID.
	run string
}

// Gap is the revisions that a watcher missed, both ends included.
type Gap struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (q *Queue) event(e ledger.Event) Event {
	return Event{
		Revision: e.Revision,
		Next:     e.Revision + 1,
		Type:     EventType(e.Type),
		Time:     e.At.Std(),
		Task:     q.task(ledger.Snapshot{Task: e.Task, Fired: e.Type == layout.Fired}),
		Partial:  !e.Task.Exists(),
		run:      e.Task.Origin,
	}
}
