package history

import (
	"cmp"
	"fmt"
	"time"
)

// leastRetention is how long a done or cancelled task is kept, however full the store is.
const leastRetention = time.Minute

// Quota describes a run that passes more payload through a store than the store can hold.
type Quota struct {
	// Bytes is the size of the store.
	Bytes int64
	// Multiple is how many times that size the admitted payloads must add up to.
	Multiple float64
}

// Goal returns how many bytes of payload must be admitted.
func (q Quota) Goal() int64 { return int64(q.Multiple * float64(q.Bytes)) }

// QuotaReport is what passed through a small store.
type QuotaReport struct {
	// Admitted is the bytes of payload in the tasks that were stored.
	Admitted int64
	// Full counts the calls that were refused for lack of space.
	Full int
	// Dead counts the tasks that died, and Dropped the done and cancelled ones that were deleted.
	Dead, Dropped int
	// YoungestDropped is the shortest time from a task's finish to its deletion.
	YoungestDropped time.Duration
	Violations      []Violation
}

// Tested reports whether the store filled and a task died. If not, the run shows nothing.
func (r QuotaReport) Tested() bool { return r.Full > 0 && r.Dead > 0 }

// CheckQuota holds a history to the promises of a store that is short of space. Call
// [Check] as well, which finds the tasks that never finished. No actor's clock may have
// been skewed, and the store may not have been restored.
func CheckQuota(entries []Entry, quota Quota) QuotaReport {
	var r QuotaReport
	records := make(map[string]Value)
	for _, entry := range entries {
		switch change := entry.Change; {
		case entry.Call != nil && entry.Call.Full:
			r.Full++
		case change == nil || change.Folder != "task":
		case change.Deleted:
			r.checkDeletion(change, records[change.ID], entry.At)
			delete(records, change.ID)
		default:
			records[change.ID] = change.Value
			r.Admitted += change.Admitted()
			if change.Value.Event == "dead" {
				r.Dead++
			}
		}
	}
	if r.Admitted < quota.Goal() {
		r.broken(FinishedMakeRoom, "the store", "it admitted %.2f times its quota, and the goal is %v times",
			float64(r.Admitted)/float64(quota.Bytes), quota.Multiple)
	}
	return r
}

// checkDeletion judges the deletion of a record, which the auditor saw at a time. That is
// a little after it happened, so a slow auditor cannot make a task seem too young.
func (r *QuotaReport) checkDeletion(deletion *Change, record Value, seen time.Time) {
	switch record.Event {
	case "dead":
		r.broken(DeadAreKept, deletion.ID, "revision %d deleted it", deletion.Revision)
	case "done", "cancelled":
		age := seen.Sub(time.Unix(0, record.At))
		r.Dropped++
		r.YoungestDropped = min(age, cmp.Or(r.YoungestDropped, age))
		if age < leastRetention {
			r.broken(KeptAMinute, deletion.ID, "revision %d deleted it %v after it was %s", deletion.Revision, age, record.Event)
		}
	}
}

func (r *QuotaReport) broken(promise Promise, subject, format string, args ...any) {
	r.Violations = append(r.Violations, Violation{promise, subject, fmt.Sprintf(format, args...)})
}
