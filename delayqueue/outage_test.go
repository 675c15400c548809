package delayqueue_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

func TestResultsThatMeetAnOutageAreStoredAfterIt(t *testing.T) {
	t.Parallel()
	const n = 50
	server := etcdtest.Start(t)
	w := newWorld(t, etcd.New(server.Client()), time.Minute)
	handle, deliveries := manual()
	consumer := w.consume(delayqueue.ConsumeOptions{Lease: 4 * time.Second, Concurrency: n}, handle)
	w.enqueueAll(numbered(n, delayqueue.Request{}))
	var running []delivery
	for range n {
		running = append(running, receive(w, deliveries))
	}

	server.Stop()
	for _, d := range running {
		d.result <- nil
	}
	consumer.await(delayqueue.StatusDisconnected)
	server.Restart()
	w.await(1, n, delayqueue.EventDone)
	equal(w, "the number of repeats", len(deliveries), 0)
}

func TestAnOutageThatTheLeaseSurvivesCostsNoAttempt(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	w := newWorld(t, etcd.New(server.Client()), time.Minute)
	handle, deliveries := manual()
	w.consume(delayqueue.ConsumeOptions{Lease: 4 * time.Second, Grace: time.Millisecond}, handle)
	w.enqueue(delayqueue.Request{MaxAttempts: 1})
	first := receive(w, deliveries)

	server.Stop()
	receive(w, first.ctx.Done())
	server.Restart() // which gives every lease its full time again
	again := receive(w, deliveries)
	equal(w, "the attempt", again.Attempt, 1)
	equal(w, "the first outcome", again.History[0].Outcome, delayqueue.OutcomeReleased)
}
