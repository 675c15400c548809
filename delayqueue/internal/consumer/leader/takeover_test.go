package leader_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/leader"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

const takeover = 400 * time.Millisecond

// behindSilentLeader returns a standby that monitors a leader which answers no probe.
func behindSilentLeader(q *consumertest.Queue, features []layout.Feature) (standby *membership.Membership, joined int64) {
	joined, err := q.Ledger.Announce(q.Context(), ledger.Member{ID: "silent", Member: layout.Member{Features: features}}, 0)
	q.Check(err)
	standby = q.Join(q.Ledger, "standby")
	q.Cleanup(leader.Monitor(q.Context(), q.Ledger, standby, consumertest.Silent, func() time.Duration { return takeover }))
	return standby, joined
}

func TestASilentLeaderIsReplacedOnceAnyWorkIsOverdue(t *testing.T) {
	for name, dueInAMinute := range map[string]func(*consumertest.Queue){
		"a task": func(q *consumertest.Queue) { q.Enqueue("a", time.Minute) },
		"a tick": func(q *consumertest.Queue) { putSchedule(q, schedule.Skip) },
		"a deadline": func(q *consumertest.Queue) {
			q.Write(backend.Put(q.Keys.Deadline.At(layout.NewIndexEntry(q.Ledger.Now().Add(time.Minute), "a")), nil, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			consumertest.Run(t, func(q *consumertest.Queue) {
				began := time.Now()
				standby, _ := behindSilentLeader(q, layout.Features())
				dueInAMinute(q)
				for !standby.Leads() {
					<-standby.Changed()
				}
				consumertest.Equal(q, "when it took over", time.Since(began), time.Minute+takeover/4+takeover)
			})
		})
	}
}

func TestWhenALeaderIsNotProbed(t *testing.T) {
	for name, run := range map[string]func(*consumertest.Queue){
		"nothing is due": func(q *consumertest.Queue) {
			behindSilentLeader(q, layout.Features())
			q.Enqueue("a", 2*time.Hour)
			time.Sleep(time.Hour)
		},
		"the queue is paused": func(q *consumertest.Queue) {
			behindSilentLeader(q, layout.Features())
			q.Check(q.Ledger.SetPaused(q.Context(), true))
			q.Enqueue("a", 0)
			time.Sleep(time.Hour)
		},
		"it is of the first release": func(q *consumertest.Queue) {
			behindSilentLeader(q, nil)
			q.Enqueue("a", 0)
			time.Sleep(time.Hour)
		},
		"it keeps claiming": func(q *consumertest.Queue) {
			_, joined := behindSilentLeader(q, layout.Features())
			q.Enqueue("overdue", 0)
			for _, id := range "abcdefghijklmnopqrstuvwxyz" {
				time.Sleep(takeover / 5)
				q.Claim(q.Enqueue(string(id), 0), ledger.Member{ID: "silent", Revision: joined}, 0)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			consumertest.Run(t, func(q *consumertest.Queue) {
				probes := make(chan backend.Entry, 1000)
				go func() {
					for update, err := range q.Store.Watch(q.Context(), layout.Only(q.Keys.Probe), 1) {
						if err != nil && q.Context().Err() == nil {
							t.Errorf("watch the probe: %v", err)
						}
						for _, entry := range update.Entries {
							probes <- entry
						}
					}
				}()
				run(q)
				synctest.Wait()
				consumertest.Equal(q, "the writes of the probe", len(probes), 0)
			})
		})
	}
}
