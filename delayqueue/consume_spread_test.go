package delayqueue_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/race"
)

func spreading(host string) delayqueue.ConsumeOptions {
	return delayqueue.ConsumeOptions{Host: host, Spread: true, Grace: time.Millisecond}
}

// runAndTally runs new tasks, and returns how many each host ran and the most that
// any was late.
func (w *world) runAndTally(n int) (ran map[string]int, latest time.Duration) {
	w.Helper()
	from := w.revision() + 1
	w.enqueueAll(numbered(n, delayqueue.Request{ID: fmt.Sprint(from, "-"), Delay: time.Second}))
	ran = make(map[string]int)
	for _, event := range w.await(from, n, delayqueue.EventDone) {
		attempt := lastAttempt(event.Task)
		host, _, _ := strings.Cut(attempt.Consumer, "-")
		ran[host]++
		latest = max(latest, attempt.Started.Sub(attempt.Due))
		claims := event.Task.History
		if !w.fakeTime {
			// On a busy machine, a task that was claimed ahead may go back before its handler starts.
			claims = slices.DeleteFunc(claims, func(a delayqueue.Attempt) bool { return strings.Contains(a.Error, "claimed ahead") })
		}
		equal(w, "the number of claims", len(claims), 1)
		equal(w, "the attempts used", event.Task.Attempt, 1)
	}
	return ran, latest
}

func TestConsumersThatAskShareTheTasks(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.consume(spreading("a"), succeed)
		w.consume(delayqueue.ConsumeOptions{Host: "idle"}, succeed)
		w.consume(spreading("b"), succeed)
		ran, _ := w.runAndTally(300)
		if ran["a"] == 0 || ran["b"] == 0 || ran["idle"] != 0 {
			w.Errorf("the consumers ran %v", ran)
		}
		s := w.stats().Consumers
		equal(w, "who works", [...]bool{s[0].Working, s[1].Working, s[2].Working}, [...]bool{true, false, true})
	})
}

func TestSharesAreEvenAndOnTimeAsConsumersComeAndGo(t *testing.T) {
	onFakeTime(t, func(w *world) {
		want := func(hosts ...string) {
			w.Helper()
			ran, latest := w.runAndTally(900)
			for _, host := range hosts {
				if fair := 900 / len(hosts); len(ran) != len(hosts) || ran[host] < fair*2/3 || latest > 0 {
					w.Fatalf("the consumers ran %v, up to %v late; want even shares for %v", ran, latest, hosts)
				}
			}
		}
		solo := w.consume(delayqueue.ConsumeOptions{Host: "solo"}, succeed)
		a := w.consume(spreading("a"), succeed)
		w.consume(spreading("b"), succeed)
		want("solo")
		solo.stop()
		want("a", "b")
		w.consume(spreading("c"), succeed)
		want("a", "b", "c")
		a.stop()
		want("b", "c")
	})
}

// addFullConsumer starts a spreading consumer whose one handler never returns.
func (w *world) addFullConsumer() {
	stuck := spreading("full")
	stuck.Concurrency = 1
	handle, deliveries := manual()
	w.consume(stuck, handle)
	for len(deliveries) == 0 {
		w.enqueue(delayqueue.Request{})
		time.Sleep(time.Second)
	}
}

func TestABusyConsumerStillHelpsWithAShareThatIsFarBehind(t *testing.T) {
	onFakeTime(t, func(w *world) {
		busy := spreading("busy")
		busy.Concurrency = 1
		w.addFullConsumer()
		w.consume(busy, func(context.Context, *delayqueue.Task) error {
			time.Sleep(time.Second)
			return nil
		})
		for i := range 400 { // four times what it can do
			w.enqueue(delayqueue.Request{ID: fmt.Sprint(i), Delay: time.Duration(i) * time.Second / 4})
		}
		time.Sleep(100 * time.Second)
		for i := range 20 {
			equal(w, "an old task's state", w.get(fmt.Sprint(i)).State, delayqueue.StateDone)
		}
	})
}

func TestAFrozenOrFullConsumerDoesNotHoldUpItsShare(t *testing.T) {
	for name, hinder := range map[string]func(*world){
		"frozen": func(w *world) { w.consume(spreading("frozen"), succeed).link.cut() },
		"full":   (*world).addFullConsumer,
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.consume(spreading("a"), succeed)
				hinder(w)
				ran, latest := w.runAndTally(100)
				equal(w, "the number that the other ran", ran["a"], 100)
				equal(w, "the worst lateness", latest, 250*time.Millisecond)
			})
		})
	}
}

func TestAtScaleSharesOfALongBacklogDrainTogether(t *testing.T) {
	race.SkipAtScale(t)
	onFakeTime(t, func(w *world) {
		const n, work = 9600, 50 * time.Millisecond
		w.check(w.q.Pause(w.ctx))
		w.enqueueAll(numbered(n, delayqueue.Request{}))
		for _, host := range []string{"a", "b", "c"} {
			w.consume(spreading(host), func(context.Context, *delayqueue.Task) error {
				time.Sleep(work)
				return nil
			})
		}
		time.Sleep(time.Minute)
		w.check(w.q.Resume(w.ctx))
		time.Sleep(n/(3*16)*work + time.Second/2)
		equal(w, "the number done", w.stats().Done, n)
	})
}
