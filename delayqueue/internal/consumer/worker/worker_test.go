package worker_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
	"github.com/delayq/delayq/delayqueue/internal/consumer/worker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// start returns a worker with one handler, or with none if handle is nil. No leader runs.
func start(q *consumertest.Queue, handle func(context.Context, state.Task) state.Result) (*worker.Worker, *membership.Membership) {
	m := q.Join(q.Ledger, "a")
	w := worker.Start(q.Context(), q.Context(), m, worker.Config{
		Ledger: q.Ledger, Logger: consumertest.Silent, Backoff: state.Backoff{First: time.Minute, Max: time.Minute},
		Handle: handle, Capacity: worker.NewCapacity(1, 0, 0, nil),
	})
	q.Cleanup(func() {
		w.StopClaiming()
		w.Drain()
		w.Close()
	})
	w.SetWorkers([]string{m.Self.ID})
	synctest.Wait()
	return w, m
}

func succeed(context.Context, state.Task) state.Result {
	return state.Result{Outcome: layout.OutcomeSucceeded}
}

func untilCancelled(ctx context.Context, _ state.Task) state.Result {
	<-ctx.Done()
	return state.ResultOf(ctx.Err())
}

func TestATaskStartsAtItsDueTimeWithOneCommit(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		start(q, untilCancelled)
		indexEntry := q.Enqueue("a", 1500*time.Millisecond)
		time.Sleep(1500 * time.Millisecond)
		task := q.Task("a")
		consumertest.Equal(q, "its start", task.Claim.Started, indexEntry.Time())
		consumertest.Equal(q, "the revision of its claim", task.Token, task.Revision+1)
		consumertest.Equal(q, "whether its timer is left", q.Has(q.Keys.Timer.At(indexEntry)), false)
	})
}

func TestEachEndOfAHandlerIsStored(t *testing.T) {
	for want, handle := range map[string]func(context.Context, state.Task) state.Result{
		"done ": succeed,
		"retrying timed out after 1h0m0s: context deadline exceeded": untilCancelled,
		"retrying panic: oh": func(context.Context, state.Task) state.Result { panic("oh") },
	} {
		consumertest.Run(t, func(q *consumertest.Queue) {
			start(q, handle)
			q.Enqueue("a", 0)
			for len(q.Task("a").History) == 0 {
				time.Sleep(time.Hour)
			}
			task := q.Task("a")
			consumertest.Equal(q, "its end", fmt.Sprint(task.Event, " ", task.History[0].Error), want)
		})
	}
}

func TestAWorkerSaysWhenItIsFull(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		w, _ := start(q, untilCancelled)
		told := make(chan struct{}, 2)
		consumertest.Equal(q, "whether it has room at first", w.CanClaim(func() { told <- struct{}{} }), true)
		first, second := q.Enqueue("a", 0), q.Enqueue("b", 0)
		synctest.Wait()
		consumertest.Equal(q, "how often it has said that it is full", len(told), 1)
		consumertest.Equal(q, "its room and its claims", [...]bool{w.CanClaim(nil), w.IsClaiming(first), w.IsClaiming(second)}, [...]bool{false, true, false})
	})
}

func TestAWorkerWithNoShareClaimsNothing(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		w, m := start(q, succeed)
		w.SetWorkers([]string{"another"})
		q.Enqueue("a", 0)
		time.Sleep(time.Minute)
		consumertest.Equal(q, "whether the task waits", q.Task("a").Waiting(), true)
		w.SetWorkers([]string{m.Self.ID})
		consumertest.Equal(q, "its last event", q.Task("a").Event, layout.Done)
	})
}

func TestAClaimThatTheWorkerNeverLearntOfIsHandedBackAsItCloses(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		w, m := start(q, succeed)
		w.StopClaiming()
		q.Claim(q.Enqueue("own", 0), m.Self, 0)
		q.Write(backend.Put(q.Keys.Run.Key("other"), layout.Claim{Consumer: "b"}.Encode(), 0))
		w.Close()
		consumertest.Equal(q, "its last event", q.Task("own").Event, layout.Released)
		consumertest.Equal(q, "whether another's claim is left", q.Task("other").Running(), true)
	})
}

func TestCallersOfReceiveTakeThePlaceOfHandlers(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		w, _ := start(q, nil)
		indexEntry := q.Enqueue("a", time.Second)
		tasks, err := w.Receive(q.Context(), 10, time.Minute, time.Now().Add(time.Hour))
		q.Check(err)
		consumertest.Equal(q, "the number received", len(tasks), 1)
		consumertest.Equal(q, "its deadline", q.Task("a").Claim.Deadline, indexEntry.Time().Add(time.Minute))

		time.AfterFunc(time.Second, w.StopClaiming)
		_, err = w.Receive(q.Context(), 10, time.Minute, time.Now().Add(time.Hour))
		consumertest.Equal(q, "the error once it has stopped", err, worker.ErrStopped)
	})
}
