package delayqueue_test

import (
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// lostAnswers are the ways in which a change with a task is applied once, though its sender is not told so.
var lostAnswers = map[string]struct {
	script []send
	sends  int
}{
	"applied":            {[]send{answerLost}, 2},
	"not applied":        {[]send{droppedWith(backend.ErrOutcomeUnknown)}, 2},
	"not sent":           {[]send{droppedWith(backend.ErrUnavailable)}, 2},
	"the repeat applied": {[]send{droppedWith(backend.ErrOutcomeUnknown), answerLost}, 3},
	"applied while full": {[]send{appliedWith(backend.ErrFull)}, 1},
	"applied, then full": {[]send{answerLost, droppedWith(backend.ErrFull)}, 2},
}

func TestALostAnswerIsSettledByATasksRecord(t *testing.T) {
	for name, row := range lostAnswers {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				store, change := w.script(row.script...), withTask(shopKey)
				change.Guards = []backend.Guard{backend.Absent(shopKey)} // which its own write breaks
				w.wantAppliedAt(shopKey, w.atomically(change)[0].Revision)
				equal(w, "the number of sends", store.sent(), row.sends)
			})
		})
		t.Run(name+", with a cancel", func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.enqueue(delayqueue.Request{ID: "remind", Delay: farOff})
				store := w.script(row.script...)
				w.atomically(delayqueue.Atomic{Writes: puts(shopKey), Cancel: []string{"absent", "remind"}})
				equal(w, "the key's last put", w.entry(shopKey).Modified, w.get("remind").Revision)
				equal(w, "the number of sends", store.sent(), row.sends)
			})
		})
	}
}

func TestALostAnswerIsSettledThoughTheTaskHasChangedSince(t *testing.T) {
	onFakeTime(t, func(w *world) {
		other, change := w.q, withTask(shopKey)
		change.Enqueue[0].IfExists = delayqueue.Replace
		w.script(func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
			_, err := apply()
			return nil, errors.Join(backend.ErrOutcomeUnknown, err, other.Cancel(w.ctx, shopKey))
		})
		equal(w, "the task's revision", w.atomically(change)[0].Revision, w.entry(shopKey).Created)
		equal(w, "its state", w.get(shopKey).State, delayqueue.StateCancelled)
	})
}

func TestAFullStoreThatAppliedNothingSaysSo(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.script(droppedWith(backend.ErrFull))
		_, err := w.q.Atomically(w.ctx, withTask(shopKey))
		w.wantError(err, delayqueue.ErrFull)
		equal(w, "whether the outcome is unknown", errors.Is(err, delayqueue.ErrOutcomeUnknown), false)
		w.wantAppliedAt(shopKey, 0)
	})
}

func TestAChangeWithNoTaskIsSentOnce(t *testing.T) {
	for name, row := range map[string]struct {
		send    send
		applied bool
	}{
		"applied":            {answerLost, true},
		"not applied":        {droppedWith(backend.ErrOutcomeUnknown), false},
		"applied while full": {appliedWith(backend.ErrFull), true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, cancel := range [][]string{nil, {"absent"}} {
				onFakeTime(t, func(w *world) {
					store := w.script(droppedWith(backend.ErrUnavailable), row.send) // the first was never sent
					_, err := w.q.Atomically(w.ctx, delayqueue.Atomic{Writes: puts(shopKey), Cancel: cancel})
					w.wantError(err, delayqueue.ErrOutcomeUnknown)
					equal(w, "the number of tries", store.sent(), 2)
					equal(w, "whether it was applied", w.entry(shopKey).Exists(), row.applied)
				})
			}
		})
	}
}

// held returns a send that gets no answer, and is overtaken by another write. It reaches the store when arrive is called.
func (w *world) held(overtaking ...backend.Write) (first send, arrive func() (applied bool)) {
	late := make(chan func() ([]backend.Outcome, error), 1)
	first = func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
		late <- apply
		_, err := w.store.Commit(w.ctx, backend.Change{Writes: overtaking})
		return nil, errors.Join(backend.ErrOutcomeUnknown, err)
	}
	return first, func() bool {
		outcomes, err := receive(w, late)()
		w.check(err)
		return outcomes[0].Applied
	}
}

func TestARefusalIsFinalOnlyIfALateSendCannotBeApplied(t *testing.T) {
	const key = "/shop/guarded"
	put, remove := puts(key)[0], backend.Delete(key)
	for name, row := range map[string]struct {
		// The guard holds after set, and not after unset.
		set, unset backend.Write
		guard      func(backend.Entry) backend.Guard
		mayApply   bool
	}{
		"absent":    {remove, put, func(backend.Entry) backend.Guard { return backend.Absent(key) }, true},
		"present":   {put, remove, func(backend.Entry) backend.Guard { return backend.Present(key) }, true},
		"unchanged": {put, remove, func(e backend.Entry) backend.Guard { return backend.Unchanged(key, e.Modified) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.write(row.set)
				first, arrive := w.held(row.unset)
				w.script(first)
				change := withTask(shopKey)
				change.Guards = []backend.Guard{row.guard(w.entry(key))}
				_, err := w.q.Atomically(w.ctx, change)
				w.wantError(err, delayqueue.ErrRefused)
				equal(w, "whether the outcome is unknown", errors.Is(err, delayqueue.ErrOutcomeUnknown), row.mayApply)
				w.write(row.set)
				equal(w, "whether the late send was applied", arrive(), row.mayApply)
			})
		})
	}
}

func TestARefusalByARecordThatMaySoonGoIsNotFinal(t *testing.T) {
	for age, mayApply := range map[time.Duration]bool{time.Second: false, time.Hour: true} {
		onFakeTime(t, func(w *world) {
			change := withTask(shopKey)
			change.Enqueue[0].IfExists = delayqueue.RefuseAny
			w.check(w.q.Cancel(w.ctx, w.enqueue(change.Enqueue[0]).ID))
			time.Sleep(age)
			w.script(droppedWith(backend.ErrOutcomeUnknown))
			_, err := w.q.Atomically(w.ctx, change)
			equal(w, "whether the outcome is unknown", errors.Is(err, delayqueue.ErrOutcomeUnknown), mayApply)
			equal(w, "whether it is a duplicate", errors.Is(err, delayqueue.ErrDuplicate), !mayApply)
		})
	}
}

func TestALateSendIsRefusedOnceItsRepeatIsApplied(t *testing.T) {
	onFakeTime(t, func(w *world) {
		first, arrive := w.held()
		w.script(first)
		task := w.atomically(withTask(shopKey))[0]
		equal(w, "whether the late send was applied", arrive(), false)
		w.wantAppliedAt(shopKey, task.Revision)
	})
}

func TestAnEndedLeaseOfTheCallersIsNotTriedAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store, change := w.script(), withTask(shopKey)
		change.Writes[0].Lease = w.endedLease()
		for i, change := range []delayqueue.Atomic{change, {Writes: change.Writes}} {
			_, err := w.q.Atomically(w.ctx, change)
			w.wantError(err, backend.ErrLeaseLost)
			equal(w, "whether the outcome is unknown", errors.Is(err, delayqueue.ErrOutcomeUnknown), false)
			equal(w, "the number of sends", store.sent(), i+1)
		}
		w.wantAppliedAt(shopKey, 0)
	})
}

func TestAnEndedLeaseOfTheQueuesOwnIsReplaced(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store, change := w.script(), withTask(shopKey)
		w.enqueue(delayqueue.Request{Delay: farOff}) // whose timer's lease the next task would share
		w.revokeLeases("timer/")
		lease, err := w.store.Grant(w.ctx, time.Minute)
		w.check(err)
		time.Sleep(time.Millisecond)
		change.Writes[0].Lease, change.Enqueue[0].Delay = lease, farOff-time.Millisecond

		w.wantAppliedAt(shopKey, w.atomically(change)[0].Revision)
		equal(w, "the number of sends", store.sent(), 2)
		equal(w, "the keys left by the check", len(w.keysIn("verify-lease")), 0)
		equal(w, "the key's lease", w.entry(shopKey).Lease, lease)
	})
}
