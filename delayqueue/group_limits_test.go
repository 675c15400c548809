package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func TestLimitsHoldAmongSpreadingConsumersAndReceivers(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "few", Concurrency: 3})
		w.rule(delayqueue.GroupRule{Pattern: "slow", Rate: 100})
		var work atWork
		for _, host := range []string{"a", "b"} {
			w.consume(spreading(host), work.handler(5*time.Millisecond))
		}
		ctx, stop := context.WithCancel(w.ctx)
		var receiving sync.WaitGroup
		defer receiving.Wait()
		defer stop()
		q := w.open(w.store, delayqueue.Options{})
		receiving.Go(func() {
			for ctx.Err() == nil {
				deliveries, _ := q.Receive(ctx, delayqueue.ReceiveOptions{Max: 10, Wait: time.Minute})
				for _, d := range deliveries {
					_ = work.handler(time.Millisecond)(ctx, d.Task)
					if err := q.Ack(w.ctx, d.Receipt); err != nil {
						w.Error(err)
					}
				}
			}
		})
		first := w.revision() + 1
		w.enqueueAll(append(numbered(60, delayqueue.Request{ID: "f", Group: "few"}), numbered(60, delayqueue.Request{ID: "s", Group: "slow"})...))
		w.await(first, 120, delayqueue.EventDone)
		most, _ := work.of("few")
		w.atMost("the handlers at once", most, 3)
		_, starts := work.of("slow")
		w.wantWithinRate(starts, 100)
	})
}

func TestARateIsUsedInFull(t *testing.T) {
	for _, rate := range []float64{0.5, 20, 2000} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "api", Rate: rate})
				tasks := max(10, int(rate))
				w.enqueueBacklog(numbered(tasks, delayqueue.Request{Group: "api"}))
				var work atWork
				// Each round trip takes four times as long as the highest rate allows for a task.
				q := w.open(slowWritesBy{w.store, 2 * time.Millisecond}, delayqueue.Options{})
				w.check(q.Consume(w.ctx, work.handler(0), delayqueue.ConsumeOptions{Concurrency: 64, Count: tasks}))
				_, starts := work.of("api")
				w.wantWithinRate(starts, rate)
				if took := starts[tasks-1].Sub(starts[0]).Seconds(); took > float64(tasks-1)/rate {
					w.Fatalf("%d starts took %.3f s", tasks, took)
				}
			})
		})
	}
}

type slowWritesBy struct {
	backend.Store
	delay time.Duration
}

func (s slowWritesBy) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(s.delay)
	return s.Store.Commit(ctx, changes...)
}

func TestAGroupsRateAndAConsumersRateBothHold(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "*", Rate: 10})
		w.enqueueIn("a", 0, "a1", "a2", "a3")
		w.enqueueIn("b", 0, "b1", "b2", "b3")
		var work atWork
		began := time.Now()
		w.check(w.q.Consume(w.ctx, work.handler(0), delayqueue.ConsumeOptions{Rate: 1, Count: 6}))
		for offset, group := range []string{"a", "b"} {
			_, starts := work.of(group)
			for i, at := range starts {
				equal(w, "a start in "+group, at.Sub(began).Round(time.Millisecond), time.Duration(2*i+offset)*time.Second)
			}
		}
	})
}

func TestExpiredTasksDoNotUseUpARate(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "mail", Rate: 1})
		w.enqueueBacklog(numbered(600, delayqueue.Request{Group: "mail", NotAfter: time.Now().Add(time.Second)}))
		w.enqueueIn("mail", 0, "fresh")
		time.Sleep(time.Minute)
		began := time.Now()
		equal(w, "what ran", w.runInTurn(1), "fresh")
		equal(w, "its wait", time.Since(began), 0)
		equal(w, "the dead tasks", w.stats().Dead, 600)
		equal(w, "the outcome of one", lastAttempt(w.get("00000")).Outcome, delayqueue.OutcomeExpired)
	})
}

func TestAnAttemptKeepsItsPermitUntilItsHandlerReturns(t *testing.T) {
	for name, end := range map[string]func(*world){
		"aborted":  func(w *world) { w.check(w.q.Abort(w.ctx, "a")) },
		"replaced": func(w *world) { w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour, IfExists: delayqueue.Replace}) },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
				w.enqueueIn("g", 0, "a", "b")
				var work atWork
				w.consume(delayqueue.ConsumeOptions{}, work.handler(2*time.Second)) // which ignores its context
				synctest.Wait()
				end(w)
				time.Sleep(time.Minute)
				_, starts := work.of("g")
				equal(w, "the time between the starts", starts[1].Sub(starts[0]), 2*time.Second)
			})
		})
	}
}

func TestAPermitEndsWithItsConsumersLease(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		w.enqueueIn("g", 0, "a", "b")
		handle, deliveries := manual()
		crashed := w.consume(delayqueue.ConsumeOptions{}, handle)
		w.wantStarts(deliveries, "a")
		w.consume(delayqueue.ConsumeOptions{Takeover: time.Second}, handle)
		crashed.link.cut()
		time.Sleep(9 * time.Second)
		w.wantStarts(deliveries)
		time.Sleep(time.Second)
		w.wantStarts(deliveries, "b")
	})
}

func TestALateResultLeavesAPermitThatAnotherNowHolds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		w.enqueueIn("g", 0, "a")
		d := w.receiveOne(w.q, time.Minute)
		w.put("permit/g/1", `{"id":"other"}`)
		_, err := w.q.Extend(w.ctx, d.Receipt, 2*time.Minute)
		w.wantError(err, delayqueue.ErrStale)
		w.check(w.q.Ack(w.ctx, d.Receipt))
		equal(w, "the task's state", w.get("a").State, delayqueue.StateDone)
		equal(w, "the permit", string(w.stored("permit/g/1").Value), `{"id":"other"}`)
	})
}

func TestAnExtensionTakesBackAPermitWhoseLeaseHasEnded(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		w.enqueueIn("g", 0, "a", "b")
		began, d := time.Now(), w.receiveOne(w.q, 10*time.Second)
		w.check(w.store.Revoke(w.ctx, w.stored("permit/g/1").Lease))
		_, err := w.q.Extend(w.ctx, d.Receipt, 40*time.Second)
		w.check(err)
		equal(w, "the next task", w.receiveOne(w.q, 0).Task.ID, "b")
		equal(w, "its wait", time.Since(began), 40*time.Second)
	})
}

func TestADeliverysPermitLastsUntilItsAnswerOrItsDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*world, delayqueue.Delivery)
		wait time.Duration
	}{
		"answered":   {func(w *world, d delayqueue.Delivery) { w.check(w.q.Ack(w.ctx, d.Receipt)) }, 0},
		"unanswered": {func(*world, delayqueue.Delivery) {}, 10 * time.Second},
		"extended": {func(w *world, d delayqueue.Delivery) {
			_, err := w.q.Extend(w.ctx, d.Receipt, 40*time.Second)
			w.check(err)
		}, 40 * time.Second},
		"aborted": {func(w *world, _ delayqueue.Delivery) { w.check(w.q.Abort(w.ctx, "a")) }, 10 * time.Second},
		"aborted, and then answered": {func(w *world, d delayqueue.Delivery) {
			w.check(w.q.Abort(w.ctx, "a"))
			w.wantError(w.q.Ack(w.ctx, d.Receipt), delayqueue.ErrStale)
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
				w.enqueueIn("g", 0, "a", "b")
				began := time.Now()
				c.act(w, w.receiveOne(w.q, 10*time.Second))
				equal(w, "the next task", w.receiveOne(w.q, 0).Task.ID, "b")
				equal(w, "its wait", time.Since(began), c.wait)
			})
		})
	}
}

// losesAClaimsAnswer applies the first claim of a permit, lets something happen, and gives no answer.
type losesAClaimsAnswer struct {
	backend.Store
	meanwhile func()
	once      sync.Once
}

func (s *losesAClaimsAnswer) Commit(ctx context.Context, changes ...backend.Change) (outcomes []backend.Outcome, err error) {
	outcomes, err = s.Store.Commit(ctx, changes...)
	for _, write := range changes[0].Writes {
		if strings.Contains(write.Key, "/permit/") {
			s.once.Do(func() {
				s.meanwhile()
				outcomes, err = nil, backend.ErrOutcomeUnknown
			})
		}
	}
	return outcomes, err
}

func TestAPermitWhoseClaimWasNeverAnsweredIsGivenBack(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "g", Concurrency: 1})
		w.enqueueIn("g", 0, "a", "b")
		store := &losesAClaimsAnswer{Store: w.store, meanwhile: func() { w.check(w.q.Abort(w.ctx, "a")) }}
		handle, deliveries := manual()
		w.keepConsuming(w.open(store, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		time.Sleep(2 * time.Second)
		w.wantStarts(deliveries, "b")
	})
}

func TestAQueueThatLimitsHoldBackWritesNothing(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "one", Concurrency: 1})
		w.rule(delayqueue.GroupRule{Pattern: "slow", Rate: 1.0 / 3600})
		w.check(w.q.PauseGroup(w.ctx, "paused"))
		w.enqueueIn("one", 0, "a", "b")
		w.enqueueIn("slow", 0, "c", "d")
		w.enqueueIn("paused", 0, "e")
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{Grace: time.Second}, handle)
		w.consume(delayqueue.ConsumeOptions{Grace: time.Second, Takeover: time.Second}, handle) // which sends no probe
		w.wantStarts(deliveries, "a", "c")
		time.Sleep(time.Second)
		before := w.revision()
		time.Sleep(20 * time.Minute)
		equal(w, "the store's revision", w.revision(), before)
	})
}
