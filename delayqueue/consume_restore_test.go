package delayqueue_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// snapshot returns a function that puts the queue's keys back as they are now, while a consumer is
// cut off. It is for fake time. It leaves alone the consumer's own key, so that it stays a member,
// and the timers, whose leases it cannot bring back. Unlike a restore of etcd, it gives the keys new revisions.
func (w *world) snapshot(consumer *replica) (restore func()) {
	synctest.Wait()
	saved := w.keysIn("")
	commit := func(entries []backend.Entry, write func(backend.Entry) backend.Write) {
		var change backend.Change
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Key, root+"consumer/") && !strings.HasPrefix(entry.Key, root+"timer/") {
				change.Writes = append(change.Writes, write(entry))
			}
		}
		_, err := w.store.Commit(w.ctx, change)
		w.check(err)
	}
	return func() {
		consumer.link.cut()
		synctest.Wait()
		commit(w.keysIn(""), func(e backend.Entry) backend.Write { return backend.Delete(e.Key) })
		commit(saved, func(e backend.Entry) backend.Write { return backend.Put(e.Key, e.Value, e.Lease) })
		consumer.link.mend()
		time.Sleep(time.Second)
	}
}

func TestAClaimThatARestoreBringsBackIsReleasedAtOnce(t *testing.T) {
	onFakeTime(t, func(w *world) {
		leader := w.consume(delayqueue.ConsumeOptions{}, succeed)
		synctest.Wait()
		leader.link.cut()
		w.put("task/a", `{"event":"enqueued","at":1,"due":1,"for":1,"max":1,"timeout":1000}`+"\n")
		w.put("run/a", `{"by":"`+w.stats().Consumers[0].ID+`","due":1,"start":1}`)
		leader.link.mend()
		time.Sleep(time.Second)
		equal(w, "its state", w.get("a").State, delayqueue.StateDone)
	})
}

func TestAClaimThatARestoreBringsBackIsReleasedDuringALaterAttempt(t *testing.T) {
	for name, group := range map[string]string{"with no group": "", "in an ordered group": "order"} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.ordered()
				w.enqueueIn(group, 0, "a")
				handle, deliveries := manual()
				consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
				first := w.wantStarts(deliveries, "a")["a"]
				restore := w.snapshot(consumer)
				first.result <- delayqueue.Snooze(0)
				second := w.wantStarts(deliveries, "a")["a"]

				restore()
				equal(w, "the claims and permits", len(w.keysIn("run/"))+len(w.keysIn("permit/")), 0)
				w.wantStarts(deliveries) // one consumer never runs a task twice at once
				second.result <- nil
				w.wantStarts(deliveries, "a")
			})
		})
	}
}

// slowClaims is a store that takes a while to commit a claim.
type slowClaims struct {
	backend.Store
	delay time.Duration
}

func (s slowClaims) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	isClaim := func(write backend.Write) bool {
		return write.Op == backend.OpPut && strings.HasPrefix(write.Key, root+"run/")
	}
	if slices.ContainsFunc(changes[0].Writes, isClaim) {
		time.Sleep(s.delay)
	}
	return s.Store.Commit(ctx, changes...)
}

func TestAPermitThatARestoreBringsBackIsReturnedDuringALaterAttempt(t *testing.T) {
	const claimTime = 2 * time.Second
	for name, untilRestore := range map[string]time.Duration{"that waits for its claim": 0, "whose handler runs": claimTime} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.rule(delayqueue.GroupRule{Pattern: "tenant", Concurrency: 1})
				w.enqueueIn("tenant", 0, "a")
				w.store = slowClaims{w.store, claimTime}
				handle, deliveries := manual()
				consumer := w.consume(delayqueue.ConsumeOptions{}, handle)
				first := receive(w, deliveries)
				w.enqueue(delayqueue.Request{ID: "a", IfExists: delayqueue.Replace})
				restore := w.snapshot(consumer) // with the first attempt's permit, and without its claim
				first.result <- nil
				time.Sleep(untilRestore)
				synctest.Wait()
				equal(w, "the permits before the restore", len(w.keysIn("permit/")), 0)

				restore()
				time.Sleep(2 * claimTime)
				equal(w, "the permits after it", len(w.keysIn("permit/")), 0)
			})
		})
	}
}
