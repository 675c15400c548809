package schedule

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Write returns the change that replaces a schedule, as it was read, and moves
// its entry among the ticks. It deletes the schedule if next is nil.
func Write(keys layout.Keys, s Schedule, next *layout.Schedule) backend.Change {
	key := keys.Schedule.Key(s.Name)
	change := backend.Change{Guards: []backend.Guard{backend.Unchanged(key, s.Revision)}}
	var slot layout.Slot
	if next == nil {
		change.Writes = append(change.Writes, backend.Delete(key))
	} else {
		change.Writes = append(change.Writes, backend.Put(key, next.Encode(), 0))
		slot = Schedule{Name: s.Name, Schedule: *next}.Slot()
	}
	if old := s.Slot(); old != "" && old != slot {
		change.Writes = append(change.Writes, backend.Delete(keys.Tick.At(old)))
	}
	if slot != "" {
		change.Writes = append(change.Writes, backend.Put(keys.Tick.At(slot), nil, 0))
	}
	return change
}

// Slot returns the schedule's place among the ticks, if it has one.
func (s Schedule) Slot() layout.Slot {
	if s.Paused || s.Next == 0 {
		return ""
	}
	return layout.NewSlot(s.Next, s.Name)
}

// Request returns what a step that runs a tick asks to enqueue.
func (step Step) Request() layout.Record {
	r := step.Next.Rule
	return layout.Record{
		Kind: r.Kind, Headers: r.Headers, Payload: r.Payload,
		ScheduledFor: step.Run, MaxAttempts: r.MaxAttempts, Timeout: r.Timeout,
		Group: r.Group, Priority: r.Priority,
	}
}
