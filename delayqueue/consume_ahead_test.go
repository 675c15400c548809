package delayqueue_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// distant is a store whose commits take between one and two round trips.
type distant struct {
	backend.Store
	commits atomic.Int64
}

const roundTrip = 10 * time.Millisecond

func (d *distant) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(roundTrip + roundTrip*time.Duration(d.commits.Add(1)%3)/2)
	return d.Store.Commit(ctx, changes...)
}

// backlog enqueues a task of each kind, in order of ID, and makes the store distant.
func (w *world) backlog(attempts int, kinds ...string) (first *delayqueue.Task) {
	for i, kind := range kinds {
		task := w.enqueue(delayqueue.Request{ID: fmt.Sprintf("%04d", i), Kind: kind, MaxAttempts: attempts})
		if i == 0 {
			first = task
		}
	}
	w.store = &distant{Store: w.store}
	return first
}

func TestQuickHandlersDoNotWaitForEachClaim(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, handlers = 400, 4
		first, began := w.backlog(2, slices.Repeat([]string{"quick"}, tasks)...), time.Now()
		var running atomic.Int64
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(context.Context, *delayqueue.Task) error {
			defer running.Add(-1)
			if n := running.Add(1); n > handlers {
				w.Errorf("%d handlers run at once", n)
			}
			time.Sleep(time.Millisecond)
			return nil
		})
		w.await(first.Revision, tasks, delayqueue.EventDone)
		if took, waiting := time.Since(began), tasks/handlers*roundTrip; took >= waiting {
			w.Errorf("took %v, want less than the %v of a round trip for each handler's turn", took, waiting)
		}
	})
}

func TestTheRoundTripHardlyIdlesHandlersOfTenMilliseconds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, handlers, work = 3200, 16, 10 * time.Millisecond
		from, began := w.revision()+1, time.Now()
		w.enqueueAll(numbered(tasks, delayqueue.Request{}))
		w.store = &slowStore{Store: w.store, delay: 20 * time.Millisecond}
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(context.Context, *delayqueue.Task) error {
			time.Sleep(work)
			return nil
		})
		for _, done := range w.await(from, tasks, delayqueue.EventDone) {
			equal(w, "the number of claims of "+done.Task.ID, len(done.Task.History), 1)
		}
		if took, least := time.Since(began), tasks/handlers*work; took > least*5/4 {
			w.Errorf("took %v, and the handlers alone need %v", took, least)
		}
	})
}

func TestATaskOnItsLastAttemptDoesNotStarveAmongTasksThatAreClaimedAhead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(3000, delayqueue.Request{})
		requests[500].MaxAttempts = 1
		w.enqueueAll(requests)
		w.store = &slowStore{Store: w.store, delay: 20 * time.Millisecond}
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		})
		time.Sleep(time.Minute)
		w.atMost("its claims", len(w.get(requests[500].ID).History), 2)
	})
}

func TestTasksClaimedAheadGoBackWhenHandlersTurnSlow(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const quick, slow, handlers = 40, 40, 4
		first := w.backlog(2, slices.Concat(slices.Repeat([]string{"quick"}, quick), slices.Repeat([]string{"slow"}, slow))...)
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(_ context.Context, task *delayqueue.Task) error {
			if task.Kind == "slow" {
				time.Sleep(time.Minute)
			}
			return nil
		})
		w.await(first.Revision, 1, delayqueue.EventReleased)
		time.Sleep(10 * time.Second)
		equal(w, "running", w.stats().Running, handlers)
		for _, done := range w.await(first.Revision, quick+slow, delayqueue.EventDone) {
			equal(w, "the attempts used", done.Task.Attempt, 1)
		}
	})
}

// Each task that is handed back is written twice more, which a filling store has no room for.
func TestOnASlowStoreNoTaskIsHandedBackWhileTheHandlersAreIdle(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 400
		first := w.backlog(2, slices.Repeat([]string{"quick"}, tasks)...)
		w.store = &slowStore{Store: w.store, delay: 300 * time.Millisecond}
		w.consume(delayqueue.ConsumeOptions{Concurrency: 4}, func(_ context.Context, task *delayqueue.Task) error {
			if strings.HasSuffix(task.ID, "00") || strings.HasSuffix(task.ID, "50") {
				time.Sleep(10 * time.Millisecond) // which ends the streak of quick ones
			}
			return nil
		})
		for _, done := range w.await(first.Revision, tasks, delayqueue.EventDone) {
			equal(w, "the number of claims of "+done.Task.ID, len(done.Task.History), 1)
		}
	})
}

func TestOneQuickHandlerKeepsDueOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 100
		first := w.backlog(2, slices.Repeat([]string{"quick"}, tasks)...)
		ran := make(chan string, tasks)
		w.consume(delayqueue.ConsumeOptions{Concurrency: 1}, func(_ context.Context, task *delayqueue.Task) error {
			ran <- task.ID
			return nil
		})
		w.await(first.Revision, tasks, delayqueue.EventDone)
		for i := range tasks {
			equal(w, "the next task", receive(w, ran), fmt.Sprintf("%04d", i))
		}
	})
}

func TestTasksWithOneAttemptAreNotClaimedAhead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const quick, slow, handlers = 40, 40, 4
		w.backlog(1, slices.Concat(slices.Repeat([]string{"quick"}, quick), slices.Repeat([]string{"slow"}, slow))...)
		started := make(chan struct{}, slow)
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(_ context.Context, task *delayqueue.Task) error {
			if task.Kind == "slow" {
				started <- struct{}{}
				time.Sleep(10 * time.Second)
			}
			return nil
		})
		for range handlers {
			receive(w, started)
		}
		time.Sleep(4 * roundTrip)
		equal(w, "running", w.stats().Running, handlers)
	})
}

// jam is a consumer whose handlers are all stuck, with more tasks claimed ahead.
type jam struct {
	*replica
	from int64
	// waiting are the IDs of the tasks that are claimed and have no handler.
	waiting []string
	// clear frees the handlers.
	clear func()
	ran   sync.Map
}

const jamTasks = 120

func (w *world) jam() *jam {
	const quick, handlers = 40, 4
	first := w.backlog(2, slices.Concat(slices.Repeat([]string{"quick"}, quick), slices.Repeat([]string{"stuck"}, jamTasks-quick))...)
	stuck, cleared := make(chan struct{}, jamTasks), make(chan struct{})
	j := &jam{from: first.Revision, clear: sync.OnceFunc(func() { close(cleared) })}
	j.replica = w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, func(_ context.Context, task *delayqueue.Task) error {
		if _, again := j.ran.LoadOrStore(task.ID, true); again {
			w.Errorf("%s ran twice", task.ID)
		}
		if task.Kind == "stuck" {
			stuck <- struct{}{}
			<-cleared
		}
		return nil
	})
	w.Cleanup(j.clear)
	for range handlers {
		receive(w, stuck)
	}
	time.Sleep(4 * roundTrip)
	j.waiting = slices.DeleteFunc(w.list(delayqueue.Filter{State: delayqueue.StateRunning, Kind: "stuck"}), j.hasRun)
	if len(j.waiting) == 0 {
		w.Fatal("no task was claimed ahead")
	}
	return j
}

func (j *jam) hasRun(id string) bool {
	_, ran := j.ran.Load(id)
	return ran
}

func TestAStoppingConsumerHandsBackWhatItClaimedAhead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		j := w.jam()
		j.signal()
		synctest.Wait()
		j.clear()
		j.stop()
		for _, id := range j.waiting {
			equal(w, "whether "+id+" ran", j.hasRun(id), false)
			equal(w, "its outcome", lastAttempt(w.get(id)).Outcome, delayqueue.OutcomeReleased)
		}
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		for _, done := range w.await(j.from, jamTasks, delayqueue.EventDone) {
			equal(w, "the attempts used", done.Task.Attempt, 1)
		}
	})
}

func TestATaskAbortedWhileClaimedAheadNeverRuns(t *testing.T) {
	onFakeTime(t, func(w *world) {
		j := w.jam()
		aborted := j.waiting[0]
		w.check(w.q.Abort(w.ctx, aborted))
		synctest.Wait()
		j.clear()
		w.await(j.from, jamTasks-1, delayqueue.EventDone)
		equal(w, "whether it ran", j.hasRun(aborted), false)
		equal(w, "its state", w.get(aborted).State, delayqueue.StateCancelled)
	})
}

func TestAPauseStopsClaimsAhead(t *testing.T) {
	onFakeTime(t, func(w *world) {
		j := w.jam()
		w.check(w.q.Pause(w.ctx))
		before := w.stats()
		j.clear()
		time.Sleep(time.Minute)
		after := w.stats()
		equal(w, "running, ready and done", [...]int64{after.Running, after.Ready, after.Done}, [...]int64{0, before.Ready, before.Done + before.Running})

		w.check(w.q.Resume(w.ctx))
		w.await(j.from, jamTasks, delayqueue.EventDone)
	})
}

func TestAConsumerThatClaimsAheadHoldsAtMost21ClaimsForEachHandler(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const handlers = 4
		w.backlog(2, slices.Repeat([]string{"quick"}, 200)...)
		w.store = grantless{w.store}
		w.consume(delayqueue.ConsumeOptions{Concurrency: handlers}, succeed)
		time.Sleep(time.Minute)
		if running := w.stats().Running; running <= 3*handlers || running > 21*handlers {
			w.Errorf("%d tasks are running, want more than the usual 3 for each of %d handlers, and at most 21", running, handlers)
		}
	})
}
