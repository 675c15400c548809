package ledger

// maxOverwrites is how many overwrites are sure to be remembered.
const maxOverwrites = 1024

// RecentOverwrites keeps [Ledger.Complete] from giving an event the record of an earlier task with
// the same ID. A restore brings such a record back, and its due time may be the same.
//
// Use one for each watch of the store, since a restore ends that. The zero value is ready.
type RecentOverwrites struct {
	// The revisions of the overwrites, by task ID.
	newer, older map[string]int64
}

// Note takes the watch's next events, and marks those that follow an overwrite.
func (r *RecentOverwrites) Note(events []Event) {
	for i, event := range events {
		id := event.Task.ID
		if events[i].overwrittenAt = max(r.newer[id], r.older[id]); !event.overwrites {
			continue
		}
		if r.newer == nil || len(r.newer) == maxOverwrites {
			r.newer, r.older = make(map[string]int64), r.newer
		}
		r.newer[id] = event.Revision
	}
}
