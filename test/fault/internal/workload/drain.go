package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/history"
)

// AwaitBacklog returns once at most a number of tasks are waiting.
func (a *Auditor) AwaitBacklog(ctx context.Context, most int64) error {
	for {
		n, err := a.actor.Store.Count(ctx, backend.Prefix(root+"due/"))
		if err == nil && n[0] <= most {
			return nil
		}
		if !sleep(ctx, 500*time.Millisecond) {
			return fmt.Errorf("more than %d tasks are still waiting: %w", most, context.Cause(ctx))
		}
	}
}

// Drain applies the last version of the set, pauses the schedule and resumes the groups. It returns
// once no task is waiting or running and no permit, hold or lane is left, or when ctx ends. Either way it logs
// the revision, and the checker names what was left.
func (a *Auditor) Drain(ctx context.Context) error {
	q, err := a.actor.open()
	if err != nil {
		return err
	}
	defer q.Close()
	store := a.actor.Store
	for applied := false; sleep(ctx, 500*time.Millisecond); {
		applied = applied || a.actor.apply(ctx, q, history.LastVersion) == nil
		if !applied || cmp.Or(q.PauseSchedule(ctx, history.Schedule), resumeGroups(ctx, q)) != nil {
			continue
		}
		n, err := store.Count(ctx, backend.Prefix(root+"due/"), backend.Prefix(root+"run/"),
			backend.Prefix(root+"permit/"), backend.Prefix(root+"hold/"), backend.Prefix(root+"lane/"))
		if err == nil && slices.Max(n) == 0 {
			break
		}
	}
	_, revision, err := store.Get(context.WithoutCancel(ctx))
	a.actor.log(history.Entry{Drained: revision})
	return err
}
