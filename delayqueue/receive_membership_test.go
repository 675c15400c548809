package delayqueue_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestReceiversGiveWayToAConsumerWithHandlersAndSayWhy(t *testing.T) {
	onEachBackend(t, func(w *world) {
		ctx, stop := context.WithCancel(w.ctx)
		var callers sync.WaitGroup
		defer callers.Wait()
		defer stop()
		reasons := make(chan string, 2)
		for range 2 {
			q := w.open(w.store, delayqueue.Options{})
			_, err := q.Receive(ctx, delayqueue.ReceiveOptions{})
			w.check(err)
			var once sync.Once
			callers.Go(func() {
				for ctx.Err() == nil {
					_, _ = q.Receive(ctx, delayqueue.ReceiveOptions{OnBlocked: func(reason string) { once.Do(func() { reasons <- reason }) }})
				}
			})
		}
		w.consume(delayqueue.ConsumeOptions{Host: "handlers"}, succeed).await(delayqueue.StatusLeader)
		for range 2 {
			if reason := receive(w, reasons); !strings.Contains(reason, "consumer handlers-") {
				w.Errorf("the reason is %q", reason)
			}
		}
		from := w.revision() + 1
		w.enqueueAll(numbered(50, delayqueue.Request{}))
		w.await(from, 50, delayqueue.EventDone)
	})
}

func TestTimeIsKeptWhileADeliveryIsOut(t *testing.T) {
	for name, c := range map[string]struct {
		options    delayqueue.Options
		visibility time.Duration
		extends    bool
	}{
		"that is extended":   {delayqueue.Options{}, 30 * time.Second, true},
		"if asked to remain": {delayqueue.Options{StayJoined: true}, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				q := w.open(w.store, c.options)
				w.enqueue(delayqueue.Request{Timeout: time.Hour})
				receipt := w.receiveOne(q, c.visibility).Receipt
				w.schedule(delayqueue.Schedule{Expr: "@every 10s", Overlap: delayqueue.OverlapAllow})
				for range 40 {
					time.Sleep(5*time.Second + time.Millisecond)
					if c.extends {
						_, err := q.Extend(w.ctx, receipt, c.visibility)
						w.check(err)
					}
				}
				s := w.stats()
				equal(w, "the ticks and the consumers", [...]int{int(s.Ready), len(s.Consumers)}, [...]int{20, 1})

				w.check(q.Ack(w.ctx, receipt))
				time.Sleep(6 * time.Second)
				equal(w, "the consumers after the answer", len(w.stats().Consumers), 0)
			})
		})
	}
}

func TestOnlyAFewOfTheProcessesThatExtendJoinTheQueue(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{})
		receipt := w.receiveOne(w.q, time.Minute).Receipt
		for range 20 {
			_, err := w.open(w.store, delayqueue.Options{}).Extend(w.ctx, receipt, time.Minute)
			w.check(err)
			time.Sleep(time.Second)
		}
		equal(w, "the consumers", len(w.stats().Consumers), 3)
	})
}

func TestAnExtensionTakesNoShareFromAConsumerWithHandlers(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.open(w.store, delayqueue.Options{StayJoined: true})
		w.enqueue(delayqueue.Request{})
		receipt := w.receiveOne(q, time.Minute).Receipt
		w.consume(spreading("a"), succeed)
		time.Sleep(6 * time.Second)
		_, err := q.Extend(w.ctx, receipt, time.Minute)
		w.check(err)
		_, latest := w.runAndTally(20)
		equal(w, "the worst lateness", latest, 0)
	})
}

func TestAReceiveWithNoWaitLooksOnceHoweverSlowTheJoinIs(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for range 20 {
			w.enqueue(delayqueue.Request{})
			q := w.open(&slowStore{Store: w.store, delay: 100 * time.Millisecond}, delayqueue.Options{})
			got, err := q.Receive(w.ctx, delayqueue.ReceiveOptions{Visibility: time.Hour})
			w.check(err)
			equal(w, "the number received", len(got), 1)
			w.check(q.Close())
		}
	})
}
