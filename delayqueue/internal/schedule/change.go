package schedule

import (
	"bytes"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Write returns the change that replaces a schedule, as it was read, with its details and its
// entry among the ticks. It deletes the schedule if next is nil.
func Write(keys *layout.Keys, s Schedule, next *layout.Schedule) backend.Change {
	var key, tick string
	var details []byte
	change := backend.Change{Guards: s.Guards(keys)}
	if next != nil {
		n := Schedule{Name: s.Name, Schedule: *next}
		key, tick, details = n.key(keys), n.TickKey(keys), next.EncodeDetails()
		change.Writes = append(change.Writes, backend.Put(key, next.Encode(), 0))
	}
	for _, old := range s.oldKeys(keys) {
		if old != "" && old != key && old != tick {
			change.Writes = append(change.Writes, backend.Delete(old))
		}
	}
	if tick != "" {
		change.Writes = append(change.Writes, backend.Put(tick, nil, 0))
	}
	switch {
	case details == nil && s.found.hasDetails:
		change.Writes = append(change.Writes, backend.Delete(keys.Details.Key(s.Name)))
	case details != nil && (key != s.key(keys) || !bytes.Equal(details, s.found.details)): // they must not be older than the key
		change.Writes = append(change.Writes, backend.Put(keys.Details.Key(s.Name), details, 0))
	}
	return change
}

// Guards hold while the schedule is as it was read. Its details need none, since they never
// change without it. Nor does the extended key beside a plain one, for the same reason.
func (s Schedule) Guards(keys *layout.Keys) []backend.Guard {
	plain := keys.Schedule.Key(s.Name)
	if s.Revision != 0 && !s.Extended {
		return []backend.Guard{backend.Unchanged(plain, s.Revision)}
	}
	return []backend.Guard{backend.Absent(plain), backend.Unchanged(keys.ExtendedSchedule.Key(s.Name), s.Revision)}
}

// oldKeys returns the keys of the schedule and its tick, and those of one that it has replaced.
func (s Schedule) oldKeys(keys *layout.Keys) []string {
	if s.Revision == 0 {
		return nil
	}
	old := []string{s.key(keys), s.TickKey(keys)}
	if s.found.replaced != nil {
		old = append(old, s.found.replaced.oldKeys(keys)...)
	}
	return old
}

func (s Schedule) key(keys *layout.Keys) string {
	if s.Extended {
		return keys.ExtendedSchedule.Key(s.Name)
	}
	return keys.Schedule.Key(s.Name)
}

// TickKey returns the schedule's key among the ticks, if it has one.
func (s Schedule) TickKey(keys *layout.Keys) string {
	switch indexEntry := s.indexEntry(); {
	case indexEntry == "":
		return ""
	case s.Extended:
		return keys.ExtendedTick.At(indexEntry)
	default:
		return keys.Tick.At(indexEntry)
	}
}

func (s Schedule) indexEntry() layout.IndexEntry {
	if s.Paused || s.Next == 0 {
		return ""
	}
	return layout.NewIndexEntry(s.Next, s.Name)
}

// Request returns what a step that runs a tick asks to enqueue, in a queue with some stored defaults.
func (step Step) Request(defaults layout.Defaults) layout.Record {
	r := WithDefaults(step.Next.Rule, defaults)
	return layout.Record{
		Kind: r.Kind, Headers: r.Headers, Payload: r.Payload,
		ScheduledFor: step.Run, Due: step.Due, MaxAttempts: r.MaxAttempts, Timeout: r.Timeout,
		Group: r.Group, Priority: r.Priority,
	}
}
