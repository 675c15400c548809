package consumer_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// running is a consumer with two handlers, each of which takes a minute.
type running struct {
	stop     func()
	statuses []consumer.Status
}

func run(q *consumertest.Queue, host string) *running {
	ctx, cancel := context.WithCancel(q.Context())
	var done sync.WaitGroup
	r := &running{stop: func() { cancel(); done.Wait() }}
	done.Go(func() {
		q.Check(consumer.Run(ctx, q.Ledger, consumer.Config{
			Host: host, Concurrency: 2, Lease: consumertest.Lease, Grace: time.Hour, Logger: consumertest.Silent,
			OnStatus: func(status consumer.Status) { r.statuses = append(r.statuses, status) },
			Handle: func(ctx context.Context, _ state.Task) state.Result {
				time.Sleep(time.Minute)
				return state.ResultOf(ctx.Err())
			},
		}))
	})
	q.Cleanup(r.stop)
	synctest.Wait()
	return r
}

func TestAConsumerStandsByLeadsAndDrains(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		first, second := run(q, "first"), run(q, "second")
		first.stop()
		q.Enqueue("a", 0)
		synctest.Wait()
		second.stop()
		consumertest.Equal(q, "the task's last event", q.Task("a").Event, layout.Done)
		consumertest.Equal(q, "the statuses", fmt.Sprint(first.statuses, second.statuses), "[leader draining] [standby leader draining]")
	})
}

func TestALeaderThatIsMarkedAsDrainingJoinsAgainWhileItsTasksFinish(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		r := run(q, "a")
		q.Enqueue("old", 0)
		old := q.Task("old").Claim.Consumer
		members, err := q.Ledger.Members(q.Context())
		q.Check(err)
		q.Check(q.Ledger.Resign(q.Context(), members[0]))
		q.Enqueue("new", time.Second)
		q.Enqueue("no room", 2*time.Second)

		time.Sleep(30 * time.Second)
		if now := q.Task("new").Claim.Consumer; now == "" || now == old {
			q.Fatalf("the next task is claimed by %q, want a new ID", now)
		}
		consumertest.Equal(q, "the statuses", fmt.Sprint(r.statuses), "[leader draining leader]")
		consumertest.Equal(q, "whether a third task runs beside those two", q.Task("no room").Running(), false)
		consumertest.Equal(q, "whether the old member is left", q.Has(q.Keys.Consumer.Key(old)), true)

		time.Sleep(30 * time.Second)
		task := q.Task("old")
		consumertest.Equal(q, "the old task's end and its attempts", fmt.Sprint(task.Event, " ", len(task.History)), "done 1")
		consumertest.Equal(q, "whether the third task runs then", q.Task("no room").Running(), true)
		consumertest.Equal(q, "whether the old member is left then", q.Has(q.Keys.Consumer.Key(old)), false)
	})
}
