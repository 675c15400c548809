package ledger

// maxReplaces is how many replaces are sure to be remembered.
const maxReplaces = 1024

// RecentReplaces keeps [Ledger.Complete] from giving an event the record of an earlier task with
// the same ID. A restore brings such a record back, and its due time may be the same.
//
// Use one for each watch of the store, since a restore ends that. The zero value is ready.
type RecentReplaces struct {
	// The revisions of the replaces, by task ID.
	newer, older map[string]int64
}

// Note takes the watch's next events, and marks those that follow a replace.
func (r *RecentReplaces) Note(events []Event) {
	for i, event := range events {
		id := event.Task.ID
		if events[i].replacedAt = max(r.newer[id], r.older[id]); !event.replaces {
			continue
		}
		if r.newer == nil || len(r.newer) == maxReplaces {
			r.newer, r.older = make(map[string]int64), r.newer
		}
		r.newer[id] = event.Revision
	}
}
