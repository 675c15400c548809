package leader

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

// blockedTicks are the ticks that wait for their schedule's last task to finish. However many
// there are, they share the same watches: a task finishes as its claim ends, or as it is cancelled.
type blockedTicks struct {
	follow sync.Once

	mu     sync.Mutex
	byTask map[string]blockedTick
}

type blockedTick struct {
	indexEntry layout.IndexEntry
	// timer ends the wait. It is nil if only the task does.
	timer *time.Timer
}

func (b blockedTick) stopTimer() {
	if b.timer != nil {
		b.timer.Stop()
	}
}

// waitFor arranges for a tick to be handed out again when a task may have finished, or the wait is over. It
// reports false if the tick was waiting for that task already.
func (t *ticker) waitFor(blocked *schedule.BlockedError, tick layout.IndexEntry) bool {
	b, keys := &t.blocked, t.Ledger.Keys
	b.follow.Do(func() {
		b.byTask = make(map[string]blockedTick)
		context.AfterFunc(t.duties.Context(), t.unblockAll) // to stop the timers
		t.follow(feed.Follower{Keys: keys.Run.Range(), Reload: t.unblockAll, Changed: func(entry backend.Entry) {
			if id, _ := keys.Run.Name(entry.Key); !entry.Exists() {
				t.unblock(id)
			}
		}})
		t.follow(feed.Follower{Keys: keys.Cancelled.Range(), Reload: t.unblockAll, Changed: func(entry backend.Entry) {
			indexEntry, _ := keys.Cancelled.IndexEntry(entry.Key)
			t.unblock(indexEntry.ID())
		}})
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	old, waiting := b.byTask[blocked.ID], blockedTick{indexEntry: tick}
	old.stopTimer()
	if blocked.Until != 0 {
		waiting.timer = time.AfterFunc(blocked.Until.Sub(t.Ledger.Now()), func() { t.unblock(blocked.ID) })
	}
	b.byTask[blocked.ID] = waiting
	return old.indexEntry != tick
}

func (t *ticker) unblock(id string) {
	t.blocked.mu.Lock()
	defer t.blocked.mu.Unlock()
	if tick, ok := t.blocked.byTask[id]; ok {
		delete(t.blocked.byTask, id)
		tick.stopTimer()
		t.ticks.Add(tick.indexEntry)
	}
}

func (t *ticker) unblockAll() {
	t.blocked.mu.Lock()
	defer t.blocked.mu.Unlock()
	for _, tick := range t.blocked.byTask {
		tick.stopTimer()
	}
	clear(t.blocked.byTask)
	t.ticks.Reload()
}
