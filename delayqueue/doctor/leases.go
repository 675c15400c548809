package doctor

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const timersPerPage = 4096

// manyLeases is how many leases one queue's timers may be on before that is a warning.
// The count stops there, which bounds its memory. A test lowers it.
var manyLeases = 50_000

// checkLeases warns of timers that do not share their leases, which happens when each
// task comes from a new process. It has nothing to say otherwise.
func checkLeases(ctx context.Context, store backend.Store, keys layout.Keys) []Finding {
	leases := make(map[backend.Lease]struct{})
	// Timers have no values, and KeysOnly would leave out their leases.
	query := backend.Query{Range: keys.Timer.Range(), Limit: timersPerPage, Wide: true}
	for {
		page, err := store.List(ctx, query)
		if err != nil {
			return []Finding{failed(TopicLeases, err)}
		}
		for _, timer := range page.Entries {
			leases[timer.Lease] = struct{}{}
		}
		if len(leases) >= manyLeases {
			return []Finding{found(TopicLeases, "waiting tasks hold %d or more leases, and each takes memory in the store", manyLeases).
				raise(LevelWarning, "Only tasks from one process share a lease. Enqueue through a process that stays up, "+
					"such as 'delayq serve' over HTTP, or many at a time with 'delayq enqueue --file'. The present leases end as their tasks fall due.")}
		}
		if !page.More {
			return nil
		}
		query.Range.Start = backend.Successor(page.Entries[len(page.Entries)-1].Key)
	}
}
