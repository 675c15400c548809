package leader

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// recoverClaims ends the attempts of consumers that are gone, so that their tasks run again.
func (l *leader) recoverClaims() {
	recovery := l.duties.Add("cannot recover running tasks", func(ctx context.Context) (time.Duration, error) {
		return loop.UntilWoken, l.endOrphanedClaims(ctx)
	})
	l.follow(feed.Wake(l.Ledger.Keys.Consumer.Range(), recovery.Wake))
}

func (l *leader) endOrphanedClaims(ctx context.Context) error {
	claims, err := l.Ledger.HandlerClaims(ctx)
	if err != nil || len(claims) == 0 {
		return err
	}
	// Read after the claims: a consumer that made one and is absent now is gone
	// for good, because no ID joins twice.
	members, err := l.Ledger.Members(ctx)
	if err != nil {
		return err
	}
	orphaned := slices.DeleteFunc(claims, func(t state.Task) bool { return members.Has(t.Claim.Consumer) })
	return worker.EndClaims(ctx, l.Ledger, l.Logger, orphaned, func(t state.Task) state.Result {
		return state.Lost(t, l.Backoff, rand.Float64())
	})
}
