package delayqueue_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func (w *world) receiveOne(q *delayqueue.Queue, visibility time.Duration) delayqueue.Delivery {
	w.Helper()
	got, err := q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Minute, Visibility: visibility})
	if err != nil || len(got) != 1 {
		w.Fatalf("received %v, %v; want one task", got, err)
	}
	return got[0]
}

func TestAReceiptOutlastsTheProcessThatGaveIt(t *testing.T) {
	onEachBackend(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a/b", Delay: 50 * time.Millisecond})
		giver := w.open(w.store, delayqueue.Options{})
		got := w.receiveOne(giver, time.Minute)
		w.check(giver.Close())
		// A new leader recovers the claims of consumers that are gone, but not this one.
		other := w.enqueue(delayqueue.Request{})
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.awaitOne(other, delayqueue.EventDone)

		deadline, err := w.q.Extend(w.ctx, got.Receipt, 2*time.Minute)
		w.check(err)
		equal(w, "the deadline moved", deadline.After(got.Deadline), true)
		equal(w, "the token", w.get(task.ID).Token, got.Task.Token)
		w.check(w.q.Ack(w.ctx, got.Receipt))
		w.wantError(w.q.Ack(w.ctx, got.Receipt), delayqueue.ErrStale)
		started := 0
		for _, event := range w.history(task.Revision) {
			if event.Task.ID == task.ID && event.Type == delayqueue.EventStarted {
				started++
			}
		}
		equal(w, "the starts", started, 1)
		equal(w, "the state", w.get(task.ID).State, delayqueue.StateDone)
	})
}

func TestATaskNotAcknowledgedInTimeFailsAnAttempt(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{MaxAttempts: 2})
		first := w.receiveOne(w.q, 10*time.Second)
		time.Sleep(9 * time.Second)
		deadline, err := w.q.Extend(w.ctx, first.Receipt, 10*time.Second)
		w.check(err)

		second := w.receiveOne(w.q, time.Minute)
		failure := lastAttempt(second.Task)
		equal(w, "the attempt", second.Task.Attempt, 2)
		equal(w, "the outcome", failure.Outcome, delayqueue.OutcomeFailed)
		equal(w, "when it failed", failure.Ended, deadline)
		w.wantError(w.q.Ack(w.ctx, first.Receipt), delayqueue.ErrStale)

		time.Sleep(time.Hour) // with nobody to keep time
		equal(w, "the longest wait", w.stats().OldestReady, second.Deadline)
		w.wantError(w.q.Ack(w.ctx, second.Receipt), delayqueue.ErrStale)
		_, err = w.q.Extend(w.ctx, second.Receipt, time.Minute)
		w.wantError(err, delayqueue.ErrStale)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.awaitOne(task, delayqueue.EventDead)
	})
}

func TestNackTakesAHandlersVerdicts(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task, broken := w.enqueue(delayqueue.Request{}), errors.New("broken")
		for _, row := range []struct {
			cause       error
			used        int
			least, most time.Duration
		}{
			{nil, 1, time.Second / 2, time.Second},
			{delayqueue.Snooze(20 * time.Second), 1, 20 * time.Second, 20 * time.Second},
			{delayqueue.RetryAfter(30*time.Second, broken), 2, 30 * time.Second, 30 * time.Second},
		} {
			w.check(w.q.Nack(w.ctx, w.receiveOne(w.q, 0).Receipt, row.cause))
			got := w.get(task.ID)
			if wait := time.Until(got.Due); got.Attempt != row.used || wait < row.least || wait > row.most {
				w.Errorf("after %v it has used %d attempts and waits %v", row.cause, got.Attempt, wait)
			}
		}
		w.check(w.q.Nack(w.ctx, w.receiveOne(w.q, 0).Receipt, delayqueue.Permanent(broken)))
		equal(w, "the state", w.get(task.ID).State, delayqueue.StateDead)
	})
}

func TestAReceiptEndsWithItsAttempt(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task := w.enqueue(delayqueue.Request{ID: "a", Timeout: time.Minute})
		got := w.receiveOne(w.q, time.Hour)
		equal(w, "the deadline", got.Deadline, got.Task.Started.Add(task.Timeout))
		w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
		replacement := w.receiveOne(w.q, 0)
		w.wantError(w.q.Ack(w.ctx, got.Receipt), delayqueue.ErrStale)
		w.check(w.q.Abort(w.ctx, "a"))
		w.wantError(w.q.Nack(w.ctx, replacement.Receipt, nil), delayqueue.ErrStale)
		for _, bad := range []string{"", "a", "a.", ".YQ", "a.%"} {
			w.wantError(w.q.Ack(w.ctx, bad), delayqueue.ErrInvalid)
		}
	})
}

func TestAQueueIsAConsumerOnlyWhileItReceives(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueAll(numbered(5, delayqueue.Request{}))
		later := w.enqueue(delayqueue.Request{Delay: 40 * time.Second})
		for _, want := range []int{3, 2, 0} {
			got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Max: 3, Visibility: time.Hour})
			w.check(err)
			equal(w, "the number received without waiting", len(got), want)
		}
		equal(w, "the consumers", len(w.stats().Consumers), 1)
		time.Sleep(6 * time.Second)
		equal(w, "the consumers", len(w.stats().Consumers), 0)
		equal(w, "the start", w.receiveOne(w.q, 0).Task.Started, later.Due)
	})
}

func TestReceiveWaitsOutAPauseAndEndsWithItsQueue(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.check(w.q.Pause(w.ctx))
		w.enqueue(delayqueue.Request{})
		got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: 10 * time.Second})
		w.check(err)
		equal(w, "the number received while paused", len(got), 0)
		time.AfterFunc(time.Second, func() { w.check(w.q.Resume(w.ctx)) })
		w.receiveOne(w.q, time.Hour)

		time.AfterFunc(time.Second, func() { w.check(w.q.Close()) })
		_, err = w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Minute})
		w.wantError(err, delayqueue.ErrClosed)
	})
}

func TestReceiveReportsAnOutageAndRecovers(t *testing.T) {
	onFakeTime(t, func(w *world) {
		link := newLink(w.store)
		q := w.open(link, delayqueue.Options{})
		link.cut()
		_, err := q.Receive(w.ctx, delayqueue.ReceiveOptions{})
		w.wantError(err, delayqueue.ErrUnavailable)
		link.mend()
		w.enqueue(delayqueue.Request{})
		w.receiveOne(q, 0)

		link.cut() // this time it has joined
		_, err = q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: 5 * time.Second})
		w.wantError(err, delayqueue.ErrUnavailable)
		link.mend()
	})
}

func TestAReceiverWithNoCallerHardlyHoldsUpItsShare(t *testing.T) {
	onFakeTime(t, func(w *world) {
		replicas := []*delayqueue.Queue{w.q, w.open(w.store, delayqueue.Options{})}
		for i := range 30 {
			w.enqueue(delayqueue.Request{Delay: time.Second})
			got := w.receiveOne(replicas[i%2], time.Hour).Task
			if late := got.Started.Sub(got.Due); late > 5*time.Millisecond {
				w.Errorf("task %d was %v late", i, late)
			}
		}
	})
}

func TestManyReceiversGetEachTaskOnce(t *testing.T) {
	onEachBackend(t, func(w *world) {
		const n = 300
		from := w.revision() + 1
		ctx, stop := context.WithCancel(w.ctx)
		var callers sync.WaitGroup
		defer callers.Wait()
		defer stop()
		queues := []*delayqueue.Queue{w.q, w.open(w.store, delayqueue.Options{})}
		for i := range 8 {
			callers.Go(func() {
				for ctx.Err() == nil {
					got, _ := queues[i%2].Receive(ctx, delayqueue.ReceiveOptions{Max: 1 + i, Wait: time.Minute, Visibility: time.Hour})
					for _, d := range got {
						if err := queues[(i+1)%2].Ack(w.ctx, d.Receipt); err != nil {
							w.Error(err)
						}
					}
				}
			})
		}
		w.enqueueAll(numbered(n, delayqueue.Request{}))
		for _, done := range w.await(from, n, delayqueue.EventDone) {
			equal(w, "the attempts", len(done.Task.History), 1)
		}
	})
}

func TestForecastCountsEachStep(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for _, delay := range []time.Duration{time.Minute, 59 * time.Minute, time.Hour, 29 * time.Hour, 30 * time.Hour} {
			w.enqueue(delayqueue.Request{Delay: delay})
		}
		counts, err := w.q.Forecast(w.ctx, time.Hour, 30)
		w.check(err)
		equal(w, "the counts", [30]int64(counts), [30]int64{0: 2, 1: 1, 29: 1})
		_, err = w.q.Forecast(w.ctx, 0, 1)
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestAnExtensionWhoseAnswerIsLostInAnOutageHasAnUnknownOutcome(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{})
		deliveries, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Wait: time.Second, Visibility: time.Minute})
		w.check(err)
		_, err = w.open(cutAfterCommit{newLink(w.store)}, delayqueue.Options{}).Extend(w.ctx, deliveries[0].Receipt, 2*time.Minute)
		w.wantError(err, delayqueue.ErrOutcomeUnknown)
	})
}

func TestAStaleExtensionSaysThatItsCheckpointMayHaveBeenStored(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a"})
		receipt := w.receiveOne(w.q, time.Minute).Receipt
		abortUnanswered := func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
			_, err := apply()
			return nil, errors.Join(backend.ErrOutcomeUnknown, err, w.q.Abort(w.ctx, "a"))
		}
		q := w.open(&interrupted{Store: w.store, key: root + "run/a", first: abortUnanswered}, delayqueue.Options{})
		_, err := q.ExtendWithCheckpoint(w.ctx, receipt, time.Minute, []byte("half"))
		equal(w, "the stored checkpoint", string(w.get("a").Checkpoint), "half")
		w.wantError(err, delayqueue.ErrStale)
		w.wantError(err, delayqueue.ErrOutcomeUnknown)
	})
}

// cutAfterCommit applies one commit, and is cut before it can answer.
type cutAfterCommit struct{ *link }

func (l cutAfterCommit) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if _, err := l.link.Commit(ctx, changes...); err != nil {
		return nil, err
	}
	l.cut()
	return nil, backend.ErrOutcomeUnknown
}
