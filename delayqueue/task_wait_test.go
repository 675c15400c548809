package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

func (w *world) wait(id string) *delayqueue.Task {
	w.Helper()
	task, err := w.q.Wait(w.ctx, id)
	w.check(err)
	return task
}

// startWaiting calls Wait in the background. The channel takes the task's state and result, or the error.
func (w *world) startWaiting(q *delayqueue.Queue, id string) <-chan string {
	answer := make(chan string, 1)
	go func() {
		if task, err := q.Wait(w.ctx, id); err != nil {
			answer <- err.Error()
		} else {
			answer <- string(task.State) + string(task.Result)
		}
	}()
	return answer
}

// awaitWaiters returns once a wait of its own has ended, which gives earlier ones the time to begin.
func (w *world) awaitWaiters(q *delayqueue.Queue) {
	w.Helper()
	probe := w.startWaiting(q, w.enqueueIDs("probe").ID)
	w.check(w.q.Cancel(w.ctx, "probe"))
	receive(w, probe)
}

func echoID(ctx context.Context, task *delayqueue.Task) error {
	return delayqueue.SetResult(ctx, []byte(task.ID))
}

func TestWaitReturnsEachKindOfEnd(t *testing.T) {
	onEachBackend(t, func(w *world) {
		ids := []string{"done", "dead", "cancelled"}
		w.enqueueIDs(ids...)
		var during []<-chan string
		for _, id := range ids {
			during = append(during, w.startWaiting(w.q, id))
		}
		w.awaitWaiters(w.q)
		w.consume(delayqueue.ConsumeOptions{Backoff: time.Millisecond}, func(_ context.Context, task *delayqueue.Task) error {
			if task.ID == "dead" || task.Attempt == 1 {
				return errors.New("no")
			}
			return nil
		})
		w.check(w.q.Cancel(w.ctx, "cancelled"))
		w.enqueue(delayqueue.Request{ID: "done", MaxAttempts: 2, IfExists: delayqueue.Replace})
		w.enqueue(delayqueue.Request{ID: "dead", MaxAttempts: 2, IfExists: delayqueue.Replace})
		for i, id := range ids {
			equal(w, "the end during the call", receive(w, during[i]), id)
			equal(w, "the end before the call", string(w.wait(id).State), id)
		}
		_, err := w.q.Wait(w.ctx, "unknown")
		w.wantError(err, delayqueue.ErrNotFound)
		_, err = w.q.Wait(w.ctx, "")
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestWaitNeverTakesAnEarlierEndOfTheID(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.consume(delayqueue.ConsumeOptions{}, func(ctx context.Context, task *delayqueue.Task) error {
			return delayqueue.SetResult(ctx, task.Payload)
		})
		for i := range 50 {
			w.enqueue(delayqueue.Request{ID: "a", Payload: fmt.Append(nil, i)})
			equal(w, "the result", string(w.wait("a").Result), fmt.Sprint(i))
		}
	})
}

// lateWatch is a store that counts its open watches, and hands over each change some time late.
type lateWatch struct {
	backend.Store
	late time.Duration
	open atomic.Int64
}

func (s *lateWatch) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		s.open.Add(1)
		defer s.open.Add(-1)
		for update, err := range s.Store.Watch(ctx, keys, from) {
			if len(update.Entries) > 0 {
				time.Sleep(s.late)
			}
			if !yield(update, err) {
				return
			}
		}
	}
}

func TestWaitIgnoresAnEndThatItsWatchShowsLate(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.open(&lateWatch{Store: w.store, late: time.Second}, delayqueue.Options{})
		w.enqueueIDs("a")
		first := w.startWaiting(q, "a")
		synctest.Wait()
		w.check(w.q.Cancel(w.ctx, "a"))
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Minute})
		second := w.startWaiting(q, "a")
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		equal(w, "the end of the first task", receive(w, first), "cancelled")
		equal(w, "the end of the second", receive(w, second), "done")
	})
}

func TestWaitMissesNoEndDuringAnOutage(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"with history":      func(w *world) { w.enqueueIDs("a") }, // so only the history has the end
		"with a compaction": func(w *world) { w.enqueueIDs("later", "latest"); w.compact() },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				link := newLink(w.store)
				q := w.open(link, delayqueue.Options{})
				w.enqueueIDs("a", "b")
				before := w.startWaiting(q, "a")
				synctest.Wait()
				link.cut()
				during := w.startWaiting(q, "b")
				w.check(w.q.Cancel(w.ctx, "a"))
				w.check(w.q.Cancel(w.ctx, "b"))
				meanwhile(w)
				time.Sleep(time.Hour)
				link.mend()
				equal(w, "the ends", receive(w, before)+" "+receive(w, during), "cancelled cancelled")
			})
		})
	}
}

func TestWaitOutlastsARestartAndARestoreOfEtcd(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	w := worldAt(t, server.URL())
	w.enqueueIDs("restarted", "restored")
	restarted, restored := w.startWaiting(w.q, "restarted"), w.startWaiting(w.q, "restored")
	w.awaitWaiters(w.q)

	restore := w.backUp(server) // which restarts it
	w.check(w.q.Cancel(w.ctx, "restarted"))
	equal(w, "the end after a restart", receive(w, restarted), "cancelled")
	w.enqueueIDs("a", "b", "c", "d")
	restore()
	w.check(w.q.Cancel(w.ctx, "restored"))
	equal(w, "the end after a restore", receive(w, restored), "cancelled")
}

func TestWaitersShareOneWatchAndDoNotPoll(t *testing.T) {
	t.Parallel()
	onFakeTime(t, func(w *world) {
		meter := &readtest.Meter{Store: w.store}
		store := &lateWatch{Store: meter}
		q := w.open(store, delayqueue.Options{})
		answers := make(map[string]<-chan string)
		for i := range 300 {
			id := w.enqueue(delayqueue.Request{ID: fmt.Sprint(i), Delay: 2 * time.Hour}).ID
			answers[id] = w.startWaiting(q, id)
		}
		synctest.Wait()
		meter.Take()
		time.Sleep(time.Hour)
		equal(w, "the watches", store.open.Load(), 1)

		w.consume(delayqueue.ConsumeOptions{}, echoID)
		for id, answer := range answers {
			equal(w, "the answer", receive(w, answer), "done"+id)
		}
		equal(w, "the reads while it waited", meter.Take().Calls, 0)
		time.Sleep(time.Minute)
		equal(w, "the watches when nobody waits", store.open.Load(), 0)

		w.enqueue(delayqueue.Request{ID: "later", Delay: time.Minute})
		equal(w, "a later answer", receive(w, w.startWaiting(q, "later")), "donelater")
	})
}

func TestWaitEnds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueIDs("a")
		ctx, cancel := context.WithTimeout(w.ctx, time.Minute)
		defer cancel()
		_, err := w.q.Wait(ctx, "a")
		w.wantError(err, context.DeadlineExceeded)

		_, err = w.open(watchless{w.store}, delayqueue.Options{}).Wait(w.ctx, "a")
		w.wantError(err, delayqueue.ErrDenied)

		q := w.open(w.store, delayqueue.Options{})
		answer := w.startWaiting(q, "a")
		synctest.Wait()
		w.check(q.Close())
		w.wantText(receive(w, answer), delayqueue.ErrClosed.Error())

		w.check(w.q.Cancel(w.ctx, "a"))
		time.Sleep(25 * time.Hour)
		_, err = w.q.Wait(w.ctx, "a")
		w.wantError(err, delayqueue.ErrNotFound)
	})
}
