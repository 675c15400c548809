// Package leader does the duties of a queue that need one owner, a file each: it fires
// timers, ticks schedules, expires deliveries, recovers claims, trims finished tasks and
// repairs leftover keys. It knows nothing of handlers.
//
// Each duty's writes are guarded, so two leaders may overlap for a moment. A standby can
// check that the duties are being done (takeover.go).
package leader

import (
	"context"
	"log/slog"

	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Worker is what the leader needs of the worker in its own consumer.
type Worker interface {
	// Offer says that the timer of a task was deleted at a revision.
	Offer(indexEntry layout.IndexEntry, revision int64)
	// CanClaim reports whether the worker would claim a task that became due now. If so, it calls onFull
	// once when that is no longer true.
	CanClaim(onFull func()) bool
	// IsClaiming reports whether the worker has begun an attempt on an index entry.
	IsClaiming(indexEntry layout.IndexEntry) bool
	// UsesLanes reports whether the worker has seen a task with a group or a priority.
	UsesLanes() bool
}

// Config is what the duties work with.
type Config struct {
	Ledger *ledger.Ledger
	Feed   *feed.Feed
	Logger *slog.Logger
	Worker Worker
	// Backoff is for the attempts that the leader fails.
	Backoff state.Backoff
}

type leader struct {
	Config
	duties *loop.Group
}

// Start does the duties until ctx ends or stop is called. Stop waits for them.
func Start(ctx context.Context, config Config) (stop func()) {
	l := &leader{Config: config, duties: loop.NewGroup(ctx, config.Logger)}
	l.fireTimers()
	l.tickSchedules()
	l.expireDeliveries()
	l.recoverClaims()
	l.trimFinishedTasks()
	l.repairGroups()
	l.repairSchedules()
	return l.duties.Stop
}

func (l *leader) follow(follower feed.Follower) { l.Feed.Follow(l.duties.Context(), follower) }
