package ledger

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// HandlerClaims returns the running tasks that depend on their consumer's lease, which are
// all but the received ones. Only the ID and the claim of each are set.
func (l *Ledger) HandlerClaims(ctx context.Context) ([]state.Task, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Run.Range()})
	var claims []state.Task
	for _, entry := range page.Entries {
		id, _ := l.Keys.Run.Name(entry.Key)
		if t := state.Load(id, backend.Entry{}, entry); !t.Received() {
			claims = append(claims, t)
		}
	}
	return claims, err
}

// HasDeliveries reports whether any task that was received still waits for its answer.
func (l *Ledger) HasDeliveries(ctx context.Context) (bool, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Deadline.Range(), Limit: 1, KeysOnly: true, Wide: true})
	return len(page.Entries) > 0, err
}
