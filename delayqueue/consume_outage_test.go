package delayqueue_test

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

func TestResultsThatMeetAnOutageAreStoredAfterIt(t *testing.T) {
	t.Parallel()
	const n = 50
	server := etcdtest.Start(t, etcdtest.Options{})
	w := newWorld(t, etcd.New(server.Client()), realPatience)
	started, finish := make(chan struct{}, 10*n), make(chan struct{})
	consumer := w.consume(delayqueue.ConsumeOptions{Lease: 4 * time.Second, Concurrency: n}, func(context.Context, *delayqueue.Task) error {
		started <- struct{}{}
		<-finish
		return nil
	})
	w.enqueueAll(numbered(n, delayqueue.Request{}))
	for range n {
		receive(w, started)
	}

	server.Stop()
	close(finish)
	consumer.await(delayqueue.StatusDisconnected)
	server.Restart()
	w.await(1, n, delayqueue.EventDone)
	equal(w, "the number running", w.stats().Running, 0)
}

// tellsFailures sends on failed when a write fails, unless the channel is full.
type tellsFailures struct {
	backend.Store
	failed chan<- struct{}
}

func (s tellsFailures) tell(err error) error {
	if err != nil {
		select {
		case s.failed <- struct{}{}:
		default:
		}
	}
	return err
}

func (s tellsFailures) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	lease, err := s.Store.Grant(ctx, ttl)
	return lease, s.tell(err)
}

func (s tellsFailures) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := s.Store.Commit(ctx, changes...)
	return outcomes, s.tell(err)
}

func TestARestartOfEtcdWithinTheLeaseRepeatsNoTask(t *testing.T) {
	t.Parallel()
	const n = 50
	server, failed := etcdtest.Start(t, etcdtest.Options{}), make(chan struct{}, 1)
	w := newWorld(t, tellsFailures{etcd.New(server.Client()), failed}, realPatience)
	started, finish := make(chan struct{}, 10*n), make(chan struct{})
	w.consume(delayqueue.ConsumeOptions{Lease: time.Hour, Concurrency: n}, func(context.Context, *delayqueue.Task) error {
		started <- struct{}{}
		<-finish
		return nil
	})
	w.enqueueAll(numbered(n, delayqueue.Request{Timeout: time.Hour}))
	for range n {
		receive(w, started)
	}

	server.Stop()
	close(finish)
	receive(w, failed)
	server.Restart()
	for _, done := range w.await(1, n, delayqueue.EventDone) {
		equal(w, "the number of attempts of "+done.Task.ID, len(done.Task.History), 1)
	}
	equal(w, "the number of repeats", len(started), 0)
}

func TestAnOutageThatTheLeaseSurvivesCostsNoAttempt(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	w := newWorld(t, etcd.New(server.Client()), realPatience)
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

func TestAResultOutlastsAnOutageWithNoRepeat(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
		task := w.enqueue(delayqueue.Request{})
		running := receive(w, deliveries)
		consumer.link.cut()
		running.result <- nil
		time.Sleep(8 * time.Second)
		consumer.link.mend()
		equal(w, "the number of attempts", len(w.awaitOne(task, delayqueue.EventDone).History), 1)
	})
}

// brimming is a store that applies the first claim and answers that it is full.
type brimming struct {
	backend.Store
	answered atomic.Bool
}

func (b *brimming) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	outcomes, err := b.Store.Commit(ctx, changes...)
	if isClaim := len(changes[0].Read) > 0; isClaim && !b.answered.Swap(true) {
		return nil, backend.ErrFull
	}
	return outcomes, err
}

func TestAClaimThatAFullStoreAppliedIsRun(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.store = &brimming{Store: w.store}
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		task := w.enqueue(delayqueue.Request{Delay: time.Second})
		done := w.awaitOne(task, delayqueue.EventDone)
		equal(w, "its lateness", lastAttempt(done).Started.Sub(task.Due), 0)
		equal(w, "the attempts used", done.Attempt, 1)
	})
}

// watchless refuses every watch, as a store that is set up wrongly does.
type watchless struct{ backend.Store }

func (watchless) Watch(context.Context, backend.Range, int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) { yield(backend.Update{}, backend.ErrDenied) }
}

func TestAConsumerThatMayNotWatchSaysSoAndStillRunsTasks(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.store = watchless{w.store}
		log := w.consumeWithLog(delayqueue.ConsumeOptions{}, succeed)
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
		equal(w, "whether it warned", strings.Contains(log.String(), `level=WARN msg="the store refuses a watch`), true)
	})
}
