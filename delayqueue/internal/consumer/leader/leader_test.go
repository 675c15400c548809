package leader_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/leader"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// idleWorker claims nothing, whatever it says.
type idleWorker struct {
	canClaim bool
	claiming layout.IndexEntry
	offers   chan layout.IndexEntry
}

func (w idleWorker) UsesLanes() bool                              { return false }
func (w idleWorker) Offer(indexEntry layout.IndexEntry, _ int64)  { w.offers <- indexEntry }
func (w idleWorker) CanClaim(func()) bool                         { return w.canClaim }
func (w idleWorker) IsClaiming(indexEntry layout.IndexEntry) bool { return indexEntry == w.claiming }

func lead(q *consumertest.Queue, w idleWorker) <-chan layout.IndexEntry {
	w.offers = make(chan layout.IndexEntry, 1000)
	q.Cleanup(leader.Start(q.Context(), leader.Config{
		Ledger: q.Ledger, Feed: q.Join(q.Ledger, "leader").Feed, Logger: consumertest.Silent, Worker: w,
		Backoff: state.Backoff{First: time.Hour, Max: time.Hour},
	}))
	synctest.Wait()
	return w.offers
}

func TestATimersDeleteOffersItsTask(t *testing.T) {
	const delay = 1500 * time.Millisecond
	for name, c := range map[string]struct {
		canClaim, claiming bool
		want               time.Duration
	}{
		"at once if the worker is full":             {false, false, delay},
		"after the worker has had its chance":       {true, false, delay + 50*time.Millisecond},
		"by its lease if the alarm leaves it alone": {true, true, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			consumertest.Run(t, func(q *consumertest.Queue) {
				began, indexEntry := time.Now(), q.Enqueue("a", delay)
				w := idleWorker{canClaim: c.canClaim}
				if c.claiming {
					w.claiming = indexEntry
				}
				consumertest.Equal(q, "the offer", <-lead(q, w), indexEntry)
				consumertest.Equal(q, "its time", time.Since(began), c.want)
			})
		})
	}
}

func TestOnlyTheClaimsOfAConsumerThatIsGoneAreRecovered(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		lead(q, idleWorker{})
		other := q.Join(q.Ledger, "other")
		for id, visibility := range map[string]time.Duration{"handled": 0, "received": time.Minute} {
			q.Claim(q.Enqueue(id, 0), other.Self, visibility)
		}
		running := func() [2]bool { return [...]bool{q.Task("handled").Running(), q.Task("received").Running()} }
		other.Resign()
		consumertest.Equal(q, "what runs while it drains", running(), [...]bool{true, true})
		other.Leave()
		consumertest.Equal(q, "what runs once it is gone", running(), [...]bool{false, true})
		consumertest.Equal(q, "the outcome", q.Task("handled").History[0].Outcome, layout.OutcomeLost)
		time.Sleep(time.Minute)
		consumertest.Equal(q, "what runs after the deadline", running(), [...]bool{false, false})
	})
}

func putSchedule(q *consumertest.Queue, overlap string) {
	rule := layout.Rule{Expr: "* * * * *", Missed: schedule.Once, Overlap: overlap, MaxAttempts: 1, Timeout: time.Hour}
	d, err := schedule.Define(rule, false)
	q.Check(err)
	q.Check(q.Ledger.UpdateSchedule(q.Context(), "s", schedule.Put(d)))
}

func TestABlockedTickGoesOnAsSoonAsItsTaskEnds(t *testing.T) {
	for name, end := range map[string]func(*consumertest.Queue, state.Task){
		"done": func(q *consumertest.Queue, t state.Task) {
			m := q.Join(q.Ledger, "worker")
			t = q.Claim(t.IndexEntry(), m.Self, 0)
			_, err := q.Ledger.End(q.Context(), &t, state.ResultOf(nil))
			q.Check(err)
		},
		"cancelled": func(q *consumertest.Queue, t state.Task) {
			_, err := q.Ledger.Update(q.Context(), t, state.Cancel)
			q.Check(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			consumertest.Run(t, func(q *consumertest.Queue) {
				began := q.Ledger.Now()
				tick := func(n int) *state.Task { return q.Task(layout.TickID("s", began.Add(time.Duration(n)*time.Minute))) }
				putSchedule(q, schedule.Wait)
				lead(q, idleWorker{})
				time.Sleep(150 * time.Second)
				consumertest.Equal(q, "whether the second tick has a task", tick(2).Exists(), false)
				end(q, *tick(1))
				consumertest.Equal(q, "whether it has one then", tick(2).Exists(), true)
			})
		})
	}
}
