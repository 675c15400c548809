package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// edit is the request for one change to a document.
func edit(group string) delayqueue.Request {
	return delayqueue.Request{ID: "doc", Group: group, Delay: 5 * time.Second, IfExists: delayqueue.Replace, MaxDelay: 10 * time.Second}
}

// startsOf runs a consumer with one worker until the test ends. It sends each task as it starts,
// and the attempt lasts until the task is received.
func (w *world) startsOf(buffer int) <-chan *delayqueue.Task {
	starts, stopped := make(chan *delayqueue.Task, buffer), make(chan struct{})
	ctx, stop := context.WithCancel(w.ctx)
	go func() {
		defer close(stopped)
		_ = w.q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			select {
			case starts <- task:
			case <-ctx.Done():
			}
			return nil
		}), delayqueue.ConsumeOptions{Concurrency: 1})
	}()
	w.Cleanup(func() { stop(); <-stopped })
	return starts
}

func TestMaxDelayRunsATaskThatTwoProcessesKeepReplacing(t *testing.T) {
	for _, group := range []string{"", "tenant"} {
		onFakeTime(t, func(w *world) {
			begin, starts := time.Now(), w.startsOf(10)
			producers := []*delayqueue.Queue{w.q, w.open(w.store, delayqueue.Options{})}
			for second := range 35 {
				r := edit(group)
				r.Payload, r.MaxDelay = fmt.Append(nil, second), 9500*time.Millisecond
				_, err := producers[second%2].Enqueue(w.ctx, r)
				w.check(err)
				time.Sleep(time.Second)
			}
			var runs []string
			for len(starts) > 0 {
				task := <-starts
				runs = append(runs, fmt.Sprintf("edit %s at %v", task.Payload, task.Started.Sub(begin)))
			}
			equal(w, "what ran", strings.Join(runs, ", "), "edit 9 at 9.5s, edit 19 at 19.5s, edit 29 at 29.5s")
		})
	}
}

func TestMaxDelayRunsATaskThatIsReplacedFasterThanItCanBeClaimed(t *testing.T) {
	for _, group := range []string{"", "tenant"} {
		onFakeTime(t, func(w *world) {
			producer := w.q
			w.q = w.open(&slowStore{Store: w.store, delay: 50 * time.Millisecond}, delayqueue.Options{})
			begin, starts := time.Now(), w.startsOf(10)
			for len(starts) == 0 {
				if time.Since(begin) > 11*time.Second {
					w.Fatalf("the task of the group %q has not started a second after its limit", group)
				}
				_, err := producer.Enqueue(w.ctx, edit(group))
				w.check(err)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
}

func TestMaxDelayKeepsThePlaceInLine(t *testing.T) {
	for name, groups := range map[string]struct{ before, after string }{
		"no group": {}, "ordered group": {"a", "a"}, "changes group": {"b", "a"}, "gains a group": {"", "a"}, "loses its group": {"a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "a", Ordered: true})
				w.enqueue(delayqueue.Request{ID: "busy"})
				starts, limit := w.startsOf(0), time.Now().Add(10*time.Second)
				w.enqueue(delayqueue.Request{ID: "earlier", Group: groups.after, At: limit.Add(-time.Second)})
				w.enqueue(delayqueue.Request{ID: "later", Group: groups.after, At: limit.Add(time.Second)})
				for range 20 {
					w.enqueue(edit(groups.before))
					time.Sleep(time.Second)
				}
				equal(w, "the due time", w.enqueue(edit(groups.after)).Due, limit.UTC())
				synctest.Wait()
				for _, want := range []string{"busy", "earlier", "doc", "later"} {
					equal(w, "the next task", receive(w, starts).ID, want)
				}
			})
		})
	}
}

func TestMaxDelayKeepsThePlaceAmongEqualDueTimes(t *testing.T) {
	onFakeTime(t, func(w *world) {
		r := edit("a")
		r.Delay = time.Hour
		w.enqueue(delayqueue.Request{ID: "behind", Group: "a", At: w.enqueue(r).Due})
		w.enqueue(r) // before the limit
		time.Sleep(time.Minute)
		w.enqueue(r) // and after it
		equal(w, "the first task", receive(w, w.startsOf(2)).ID, "doc")
	})
}

func TestMaxDelayStartsAgainForARunningTask(t *testing.T) {
	onFakeTime(t, func(w *world) {
		starts := w.startsOf(0)
		w.enqueue(edit(""))
		time.Sleep(time.Minute)
		equal(w, "the state", w.get("doc").State, delayqueue.StateRunning)
		r := edit("")
		r.Delay = time.Hour
		limit := time.Now().Add(r.MaxDelay).UTC()
		w.enqueue(r)
		receive(w, starts)
		equal(w, "the second start", receive(w, starts).Started, limit)
	})
}

func TestMaxDelayStartsAgainAtARetry(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(edit(""))
		w.check(w.q.Cancel(w.ctx, "doc"))
		time.Sleep(time.Minute)
		_, err := w.q.Retry(w.ctx, "doc")
		w.check(err)
		equal(w, "the delay", time.Until(w.enqueue(edit("")).Due), 5*time.Second)
	})
}

func TestMaxDelayOutlastsAnExport(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(edit(""))
		time.Sleep(8 * time.Second)
		other := w.openNamed(w.store, "other", delayqueue.Options{})
		_, err := other.Import(w.ctx, strings.NewReader(w.export(w.q, delayqueue.ExportOptions{})), delayqueue.ImportOptions{})
		w.check(err)
		task, err := other.Enqueue(w.ctx, edit(""))
		w.check(err)
		equal(w, "the delay", time.Until(task.Due), 2*time.Second)
	})
}

func TestMaxDelayIsChecked(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for want, r := range map[string]delayqueue.Request{
			"set IfExists to Replace": {MaxDelay: time.Second},
			"cannot be negative":      {MaxDelay: -time.Second, IfExists: delayqueue.Replace},
			"100 years":               {MaxDelay: 101 * 365 * 24 * time.Hour, IfExists: delayqueue.Replace},
		} {
			_, err := w.q.Enqueue(w.ctx, r)
			w.wantError(err, delayqueue.ErrInvalid)
			equal(w, fmt.Sprintf("%q in %q", want, err), strings.Contains(err.Error(), want), true)
		}
		err := w.q.PutSchedule(w.ctx, delayqueue.Schedule{Name: "a", Expr: "@hourly", Task: delayqueue.Request{MaxDelay: time.Second}})
		w.wantError(err, delayqueue.ErrInvalid)
	})
}
