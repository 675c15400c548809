package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
)

// moreThanFit is more groups than a consumer keeps in memory.
const moreThanFit = 9000

// oneForEachGroup returns a request for each of moreThanFit groups.
func oneForEachGroup(r delayqueue.Request) []delayqueue.Request {
	requests := numbered(moreThanFit, r)
	for i := range requests {
		requests[i].Group = fmt.Sprintf("%s%05d", r.Group, i)
	}
	return requests
}

// slowBacklog takes a second for each 4,096 keys in the full pages of due/.
type slowBacklog struct{ backend.Store }

func (s slowBacklog) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	page, err := s.Store.List(ctx, query)
	if page.More && strings.HasPrefix(query.Range.Start, root+"due/") {
		time.Sleep(time.Duration(len(page.Entries)) * time.Second / 4096)
	}
	return page, err
}

func TestAtScaleNoGroupWaitsForABlockedBacklogToBeRead(t *testing.T) {
	race.SkipAtScale(t)
	t.Parallel()
	onFakeTime(t, func(w *world) {
		w.check(w.q.PauseGroup(w.ctx, "big"))
		w.enqueueBacklog(numbered(4*4096+1, delayqueue.Request{Group: "big"}))
		time.Sleep(time.Second)
		w.enqueueIn("small", 0, "grouped")
		w.enqueueIn("", 0, "plain")
		handle, deliveries := manual()
		w.keepConsuming(w.open(slowBacklog{w.store}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, handle)
		time.Sleep(time.Second) // for the one page that shows that there is a backlog
		w.wantStarts(deliveries, "grouped")["grouped"].result <- nil
		time.Sleep(3 * time.Second)
		w.wantStarts(deliveries, "plain")["plain"].result <- nil

		// The consumer reads everything again every few minutes. Plain tasks do not wait for that.
		for range 600 {
			time.Sleep(900 * time.Millisecond)
			task := w.enqueue(delayqueue.Request{})
			w.wantStarts(deliveries, task.ID)[task.ID].result <- nil
		}
	})
}

func TestAPriorityIsFoundBehindAPlainBacklog(t *testing.T) {
	t.Parallel()
	onFakeTime(t, func(w *world) {
		w.enqueueBacklog(numbered(5000, delayqueue.Request{}))
		time.Sleep(time.Second)
		w.enqueueIn("", 1, "urgent")
		equal(w, "the first tasks", w.runInTurn(2), "urgent 00000")
	})
}

func TestAtScaleALongLaneRunsInOrder(t *testing.T) {
	race.SkipAtScale(t)
	t.Parallel()
	onFakeTime(t, func(w *world) {
		w.enqueueBacklog(numbered(5000, delayqueue.Request{ID: "later", Group: "g", Priority: 9, Delay: time.Hour}))
		var want []string
		for _, priority := range []int{2, 1} {
			requests := numbered(1200, delayqueue.Request{ID: fmt.Sprint(priority, "-"), Group: "g", Priority: priority})
			w.enqueueBacklog(requests)
			for _, r := range requests {
				want = append(want, r.ID)
			}
		}
		equal(w, "whether they ran in order", w.runInTurn(len(want)) == strings.Join(want, " "), true)
	})
}

func TestAtScaleMoreGroupsThanFitAllTakeTurns(t *testing.T) {
	race.SkipAtScale(t)
	t.Parallel()
	onFakeTime(t, func(w *world) {
		w.enqueueBacklog(oneForEachGroup(delayqueue.Request{ID: "first"}))
		w.enqueueBacklog(oneForEachGroup(delayqueue.Request{ID: "second"}))
		// Each task is followed by another in its group, so no group ever makes way by running out.
		var served [moreThanFit]atomic.Bool
		var unserved atomic.Int64
		unserved.Store(moreThanFit)
		ctx, stop := context.WithCancel(w.ctx)
		began := time.Now()
		w.check(w.q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			var group int
			_, _ = fmt.Sscanf(task.Group, "%d", &group)
			if !served[group].Swap(true) && unserved.Add(-1) == 0 || time.Since(began) > 3*moreThanFit*time.Millisecond {
				stop()
			}
			time.Sleep(16 * time.Millisecond) // so that there is one start in each millisecond
			return delayqueue.Snooze(0)
		}), delayqueue.ConsumeOptions{}))
		equal(w, "the groups with no turn after three rounds", unserved.Load(), 0)
	})
}

func TestAtScaleGroupsThatWereLeftOutWhileBlockedComeBack(t *testing.T) {
	race.SkipAtScale(t)
	t.Parallel()
	drained := func(w *world, wait time.Duration) {
		w.Helper()
		time.Sleep(wait)
		synctest.Wait()
		stats := w.stats()
		equal(w, "the unfinished tasks", stats.Scheduled+stats.Ready+stats.Running, 0)
	}
	t.Run("by a pause", func(t *testing.T) {
		onFakeTime(t, func(w *world) {
			w.check(w.q.PauseGroup(w.ctx, "g*"))
			w.enqueueBacklog(oneForEachGroup(delayqueue.Request{Group: "g"}))
			w.consume(delayqueue.ConsumeOptions{}, succeed)
			time.Sleep(10 * time.Second)
			w.enqueueIn("other", 0, "other")
			synctest.Wait()
			equal(w, "the state of another group's task", w.get("other").State, delayqueue.StateDone)
			w.check(w.q.ResumeGroup(w.ctx, "g*"))
			drained(w, time.Second)
		})
	})
	t.Run("by their permits", func(t *testing.T) {
		onFakeTime(t, func(w *world) {
			w.rule(delayqueue.GroupRule{Pattern: "*", Concurrency: 1})
			lease, err := w.store.Grant(w.ctx, 10*time.Second)
			w.check(err)
			requests := oneForEachGroup(delayqueue.Request{})
			for _, r := range requests {
				_, err := w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.Put(root+"permit/"+r.Group+"/1", nil, lease)}})
				w.check(err)
			}
			w.enqueueBacklog(requests)
			w.consume(delayqueue.ConsumeOptions{}, succeed)
			time.Sleep(9 * time.Second)
			equal(w, "the tasks that are done", w.stats().Done, 0)
			drained(w, 2*time.Second)
		})
	})
}

// countsRefusals counts the changes whose guards did not hold.
type countsRefusals struct {
	backend.Store
	refused *atomic.Int64
}

func (s countsRefusals) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := s.Store.Commit(ctx, changes...)
	for _, outcome := range outcomes {
		if !outcome.Applied {
			s.refused.Add(1)
		}
	}
	return outcomes, err
}

func TestManyGroupsThatTheirRatesHoldBackAreNotTriedAgainAndAgain(t *testing.T) {
	t.Parallel()
	onFakeTime(t, func(w *world) {
		w.rule(delayqueue.GroupRule{Pattern: "*", Rate: 0.01})
		requests := oneForEachGroup(delayqueue.Request{})
		for i, r := range requests { // as if each had started a task lately
			w.put("rate/"+r.Group, fmt.Sprintf(`{"next":%d,"rate":0.01}`, time.Now().Add(time.Duration(i)*10*time.Millisecond).UnixNano()))
		}
		w.enqueueBacklog(requests)
		var refused atomic.Int64
		w.keepConsuming(w.open(countsRefusals{w.store, &refused}, delayqueue.Options{}), delayqueue.ConsumeOptions{}, succeed)
		time.Sleep(6 * time.Second)
		if done := w.stats().Done; done < 501 || done > 601 {
			w.Errorf("%d tasks are done, and their rates allowed 501 a second ago and allow 601 now", done)
		}
		w.atMost("the refused claims", int(refused.Load()), 100)
	})
}
