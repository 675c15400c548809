package ledger

import (
	"context"
	"math"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const (
	// The limits of [Ledger.Claims]. That many claims take about 2 MB without checkpoints.
	maxClaimsRead, maxClaimBytes = 10_000, 4 * chunk.Bytes
	// A claim may hold a checkpoint, so a page has only so many unless those before them were small.
	firstClaimsPerPage, maxClaimsPerPage = 128, 256
)

// HandlerClaims returns the running tasks that depend on their consumer's lease, which are
// all but the received ones. Only the ID and the claim of each are set.
func (l *Ledger) HandlerClaims(ctx context.Context) (claims []state.Task, err error) {
	_, err = l.eachClaim(ctx, math.MaxInt, math.MaxInt, func(t state.Task) {
		if !t.Received() {
			claims = append(claims, t)
		}
	})
	return claims, err
}

// Claims returns the claims of up to 10,000 running tasks, or of fewer if they have large
// checkpoints, and reports whether there are more.
func (l *Ledger) Claims(ctx context.Context) (claims []layout.Claim, more bool, err error) {
	more, err = l.eachClaim(ctx, maxClaimsRead, maxClaimBytes, func(t state.Task) { claims = append(claims, t.Claim) })
	return claims, more, err
}

// eachClaim shows visit the running tasks up to a number or a size, and reports whether there are more. They
// have no record and no checkpoint. It reads a page at a time, and sees each claim that stands throughout.
func (l *Ledger) eachClaim(ctx context.Context, most, mostBytes int, visit func(state.Task)) (more bool, err error) {
	query := backend.Query{Range: l.Keys.Run.Range(), Limit: firstClaimsPerPage}
	for {
		page, err := l.Store.List(ctx, query)
		if err != nil {
			return false, err
		}
		largest := 1
		for _, entry := range page.Entries {
			id, _ := l.Keys.Run.Name(entry.Key)
			t := state.Load(id, backend.Entry{}, entry)
			t.Claim.Checkpoint = nil
			visit(t)
			query.Range.Start, largest = backend.Successor(entry.Key), max(largest, len(entry.Value))
			mostBytes -= len(entry.Value)
		}
		if most -= len(page.Entries); most <= 0 || mostBytes <= 0 || !page.More {
			return page.More, nil
		}
		query.Limit = max(1, min(most, maxClaimsPerPage, chunk.Bytes/largest))
	}
}

// HasDeliveries reports whether any task that was received still waits for its answer.
func (l *Ledger) HasDeliveries(ctx context.Context) (bool, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Deadline.Range(), Limit: 1, KeysOnly: true, Wide: true})
	return len(page.Entries) > 0, err
}
