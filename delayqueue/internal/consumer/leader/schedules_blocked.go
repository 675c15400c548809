package leader

import (
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// blockedTicks are the ticks that wait for their schedule's last task to finish. However many
// there are, they share the same watches: a task finishes as its claim ends, or as it is cancelled.
type blockedTicks struct {
	follow sync.Once

	mu     sync.Mutex
	byTask map[string]layout.Slot
}

// waitFor has a tick handed out again when a task may have finished. It reports false if the
// tick was waiting for that task already.
func (t *ticker) waitFor(id string, tick layout.Slot) bool {
	b, keys := &t.blocked, t.Ledger.Keys
	b.follow.Do(func() {
		b.byTask = make(map[string]layout.Slot)
		t.follow(feed.Follower{Keys: keys.Run.Range(), Reload: t.unblockAll, Changed: func(entry backend.Entry) {
			if id, _ := keys.Run.Name(entry.Key); !entry.Exists() {
				t.unblock(id)
			}
		}})
		t.follow(feed.Follower{Keys: keys.Cancelled.Range(), Reload: t.unblockAll, Changed: func(entry backend.Entry) {
			slot, _ := keys.Cancelled.Slot(entry.Key)
			t.unblock(slot.ID())
		}})
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	isNew := b.byTask[id] != tick
	b.byTask[id] = tick
	return isNew
}

func (t *ticker) unblock(id string) {
	t.blocked.mu.Lock()
	defer t.blocked.mu.Unlock()
	if tick, ok := t.blocked.byTask[id]; ok {
		delete(t.blocked.byTask, id)
		t.ticks.Add(tick)
	}
}

func (t *ticker) unblockAll() {
	t.blocked.mu.Lock()
	defer t.blocked.mu.Unlock()
	clear(t.blocked.byTask)
	t.ticks.Reload()
}
