package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

// undoable makes a bulk call on all tasks, and returns its token.
func (w *world) undoable(action delayqueue.Action, by time.Duration) string {
	w.Helper()
	token := w.q.NewUndoToken()
	_, err := w.q.Bulk(w.ctx, action, delayqueue.BulkOptions{All: true, By: by, Undo: token})
	w.check(err)
	return token
}

type outcomes = map[string]delayqueue.UndoOutcome

// wantUndo checks that a dry run changes nothing, and that it and the undo report the same.
func (w *world) wantUndo(token string, want outcomes) {
	w.Helper()
	for _, dryRun := range []bool{true, false} {
		marks, got := w.keysIn("undo/"), outcomes{}
		result, err := w.q.Undo(w.ctx, token, delayqueue.UndoOptions{
			DryRun: dryRun, OnTask: func(id string, outcome delayqueue.UndoOutcome) { got[id] = outcome },
		})
		w.check(err)
		counts := maps.Clone(result.NotRestored)
		counts[delayqueue.UndoRestored] = result.Restored
		for _, outcome := range want {
			counts[outcome]--
		}
		maps.DeleteFunc(counts, func(_ delayqueue.UndoOutcome, left int) bool { return left == 0 })
		if !maps.Equal(got, want) || len(counts) > 0 {
			w.Fatalf("with DryRun %t the outcomes are %v and the result is %+v, want %v", dryRun, got, result, want)
		}
		if dryRun && !reflect.DeepEqual(w.keysIn("undo/"), marks) {
			w.Fatal("the dry run changed a mark")
		}
	}
}

func (w *world) enqueueFarOff(ids ...string) {
	for _, id := range ids {
		w.enqueue(delayqueue.Request{ID: id, Delay: farOff})
	}
}

func (w *world) wantAsBefore(before *delayqueue.Task) {
	w.Helper()
	after := w.get(before.ID)
	if after.Revision = before.Revision; !reflect.DeepEqual(after, before) {
		w.Fatalf("the task is\n%+v, and was\n%+v", after, before)
	}
}

func TestUndoPutsATaskBackAsItWas(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.enqueue(delayqueue.Request{ID: "failed", Payload: []byte("p"), Group: "g", Priority: 3, NotAfter: time.Now().Add(2 * farOff)})
		w.end(receive(w, deliveries), delayqueue.RetryAfter(time.Hour, errors.New("no")))
		before := w.get("failed")
		for action, by := range map[delayqueue.Action]time.Duration{delayqueue.ActionCancel: 0, delayqueue.ActionAbort: 0, delayqueue.ActionShift: time.Hour} {
			token := w.undoable(action, by)
			if changed := w.get("failed"); changed.State == before.State && changed.Due.Equal(before.Due) {
				w.Fatalf("the %s changed nothing", action)
			}
			w.wantUndo(token, outcomes{"failed": "restored"})
			w.wantAsBefore(before)
			_, err := w.q.Undo(w.ctx, token, delayqueue.UndoOptions{})
			w.wantError(err, delayqueue.ErrNothingToUndo)
		}
		equal(w, "the marks left", len(w.keysIn("undo/")), 0)
	})
}

func TestARestoredTaskRunsAtItsOldTime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		starts := w.startsOf(3)
		missed := w.enqueue(delayqueue.Request{ID: "missed", Delay: time.Minute})
		later := w.enqueue(delayqueue.Request{ID: "later", Delay: time.Hour})
		token := w.undoable(delayqueue.ActionCancel, 0)
		time.Sleep(10 * time.Minute)
		w.wantUndo(token, outcomes{"missed": "restored", "later": "restored"})
		equal(w, "the due time of the first to start", receive(w, starts).Due, missed.Due)
		equal(w, "the second to start", receive(w, starts).ID, "later")
		equal(w, "its start", time.Now().UTC(), later.Due)
	})
}

func TestUndoSaysWhatItCannotRestore(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("kept", "purged", "replaced", "retried", "damaged")
		token := w.undoable(delayqueue.ActionCancel, 0)
		time.Sleep(time.Minute)
		w.check(w.q.Purge(w.ctx, "purged"))
		replaced := w.enqueue(delayqueue.Request{ID: "replaced", Delay: time.Hour})
		marks := w.keysIn("undo/")
		damaged := slices.IndexFunc(marks, func(e backend.Entry) bool { return strings.HasSuffix(e.Key, "/damaged") })
		w.write(backend.Put(marks[damaged].Key, []byte("{"), 0))
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		_, err := w.q.Retry(w.ctx, "retried")
		w.check(err)
		w.end(receive(w, deliveries), nil)

		left := outcomes{"purged": "gone", "replaced": "changed", "retried": "started", "damaged": "damaged"}
		all := maps.Clone(left)
		all["kept"] = "restored"
		w.wantUndo(token, all)
		w.wantUndo(token, left)
		equal(w, "the revision of the new task", w.get("replaced").Revision, replaced.Revision)
	})
}

func TestASecondCancelIsFinalAndHasNoEvent(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueFarOff("cancel", "abort", "atomic", "bulk", "untouched")
		token := w.undoable(delayqueue.ActionCancel, 0)
		from := w.revision() + 1
		w.check(w.q.Cancel(w.ctx, "cancel"))
		w.check(w.q.Abort(w.ctx, "abort"))
		w.atomically(delayqueue.Atomic{Cancel: []string{"atomic"}})
		w.wantBulk(delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: delayqueue.Filter{IDPrefix: "bulk"}}, 0, 0)
		equal(w, "the number of events", len(w.history(from)), 0)
		const again = delayqueue.UndoCancelledAgain
		w.wantUndo(token, outcomes{"cancel": again, "abort": again, "atomic": again, "bulk": again, "untouched": "restored"})
		equal(w, "the cancelled tasks", w.stats().Cancelled, 4)
	})
}

func TestACancelBesideAnUndoAlwaysHolds(t *testing.T) {
	onEachBackend(t, func(w *world) {
		ids := make([]string, 50)
		for i := range ids {
			ids[i] = fmt.Sprint(i)
		}
		w.enqueueFarOff(ids...)
		token, other := w.undoable(delayqueue.ActionCancel, 0), w.open(w.store, delayqueue.Options{})
		var cancels sync.WaitGroup
		for _, id := range ids {
			cancels.Go(func() {
				if err := other.Cancel(w.ctx, id); err != nil {
					w.Error(err)
				}
			})
		}
		_, err := w.q.Undo(w.ctx, token, delayqueue.UndoOptions{})
		cancels.Wait()
		w.check(err)
		equal(w, "the cancelled tasks", w.stats().Cancelled, int64(len(ids)))
	})
}

func TestACancelBetweenAnUndosReadAndItsWriteHolds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		token, other := w.undoable(delayqueue.ActionCancel, 0), w.q
		cancel := sync.OnceValue(func() error { return other.Cancel(w.ctx, "a") })
		w.q = w.open(beforeCommit{w.store, func([]backend.Change) error { return cancel() }}, delayqueue.Options{})
		result, err := w.q.Undo(w.ctx, token, delayqueue.UndoOptions{})
		w.check(err)
		equal(w, "the tasks cancelled again", result.NotRestored[delayqueue.UndoCancelledAgain], 1)
		equal(w, "the state", w.get("a").State, delayqueue.StateCancelled)
	})
}

func TestABulkCancelHoldsIfAnotherGetsThereFirst(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(1000, delayqueue.Request{Delay: farOff}) // some are read before the other call, and some after
		w.enqueueAll(requests)
		mistake := sync.OnceValue(func() string { return w.undoable(delayqueue.ActionCancel, 0) })
		application := w.open(beforeCommit{w.store, func([]backend.Change) error { mistake(); return nil }}, delayqueue.Options{})
		_, err := application.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{All: true})
		w.check(err)
		result, err := w.q.Undo(w.ctx, mistake(), delayqueue.UndoOptions{})
		w.check(err)
		equal(w, "the tasks cancelled again", result.NotRestored[delayqueue.UndoCancelledAgain], len(requests))
	})
}

func TestAnOrderedGroupWaitsForItsRestoredTaskUnlessAnotherHasStarted(t *testing.T) {
	for _, movedOn := range []bool{false, true} {
		onFakeTime(t, func(w *world) {
			w.rule(delayqueue.GroupRule{Pattern: "g", Ordered: true})
			w.enqueueIn("g", 0, "first", "second")
			handle, deliveries := manual()
			w.consume(delayqueue.ConsumeOptions{}, handle)
			w.end(receive(w, deliveries), delayqueue.RetryAfter(time.Minute, errors.New("no")))
			w.check(w.q.Pause(w.ctx))
			token, holder := w.undoable(delayqueue.ActionCancel, 0), "first"
			if movedOn {
				w.check(w.q.Resume(w.ctx))
				w.enqueueIn("g", 0, "third")
				holder = w.end(receive(w, deliveries), delayqueue.RetryAfter(time.Hour, errors.New("no"))).ID
			}
			w.wantUndo(token, outcomes{"first": "restored", "second": "restored"})
			w.check(w.q.Resume(w.ctx))
			next := receive(w, deliveries)
			equal(w, "the next task", next.ID, holder)
			next.result <- nil
		})
	}
}

func TestAContinuedShiftLeavesATaskThatWasMovedSince(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		token := w.undoable(delayqueue.ActionShift, -time.Hour)
		_, err := w.q.Reschedule(w.ctx, "a", time.Now().Add(farOff))
		w.check(err)
		w.wantBulk(delayqueue.ActionShift, delayqueue.BulkOptions{All: true, By: -time.Hour, Undo: token}, 0, 0)
	})
}

func TestATokenThatIsUsedTwiceUndoesBothCalls(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		before, token := w.get("a"), w.undoable(delayqueue.ActionShift, time.Hour)
		w.wantBulk(delayqueue.ActionCancel, delayqueue.BulkOptions{All: true, Undo: token}, 1, 0)
		w.wantUndo(token, outcomes{"a": "restored"})
		w.wantAsBefore(before)
	})
}

func TestATaskThatIsDeletedEarlyTakesItsMarkAlong(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.q = w.open(w.store, delayqueue.Options{MaxRetained: 10})
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.enqueueAll(numbered(100, delayqueue.Request{Delay: farOff}))
		w.undoable(delayqueue.ActionCancel, 0)
		time.Sleep(30 * time.Minute)
		equal(w, "the tasks and the marks", fmt.Sprint(len(w.keysIn("task/")), len(w.keysIn("undo/"))), "10 10")
	})
}

func TestBulkCallsAreUndoneInReverseOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		before := w.get("a")
		shift, cancel, again := w.undoable(delayqueue.ActionShift, -time.Hour), w.undoable(delayqueue.ActionCancel, 0), w.undoable(delayqueue.ActionCancel, 0)
		w.wantUndo(shift, outcomes{"a": "changed"})
		w.wantUndo(cancel, outcomes{"a": "cancelled_again"})
		w.wantUndo(again, outcomes{"a": "cancelled_before"})
		w.wantUndo(cancel, outcomes{"a": "restored"})
		w.wantUndo(shift, outcomes{"a": "restored"})
		w.wantAsBefore(before)
		equal(w, "the marks left", len(w.keysIn("undo/")), 0)
	})
}

func TestABulkCancelThatIsRunOftenStopsWriting(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		first := w.undoable(delayqueue.ActionCancel, 0)
		for range 4 {
			w.undoable(delayqueue.ActionCancel, 0)
		}
		before := w.revision()
		w.undoable(delayqueue.ActionCancel, 0)
		equal(w, "the revision", w.revision(), before)
		w.wantUndo(first, outcomes{"a": "cancelled_again"})
	})
}

func TestAnInterruptedUndoOrShiftCanBeRunAgain(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const count = 5000 // which is more than one page of marks
		requests, due := make([]delayqueue.Request, count), time.Now().Add(farOff)
		for i := range requests {
			requests[i].At = due
		}
		w.enqueueAll(requests)
		dueAt := func(at time.Time) int64 {
			return w.count(w.q, delayqueue.Filter{State: delayqueue.StateScheduled, Since: at, Until: at.Add(1)}).Count
		}
		wantPartly := func(err error) {
			w.wantError(err, context.Canceled)
			if left := dueAt(due); left == 0 || left == count {
				w.Fatalf("%d tasks have their old time, so the call was not interrupted in the middle", left)
			}
		}

		ctx, interrupt := context.WithCancel(w.ctx)
		shift := delayqueue.BulkOptions{All: true, By: time.Hour, Undo: w.q.NewUndoToken(), OnTask: func(*delayqueue.Task) { interrupt() }}
		_, err := w.q.Bulk(ctx, delayqueue.ActionShift, shift)
		wantPartly(err)
		_, err = w.q.Bulk(w.ctx, delayqueue.ActionShift, shift)
		w.check(err)
		equal(w, "the tasks that were shifted once", dueAt(due.Add(time.Hour)), count)

		ctx, interrupt = context.WithCancel(w.ctx)
		_, err = w.q.Undo(ctx, shift.Undo, delayqueue.UndoOptions{OnTask: func(string, delayqueue.UndoOutcome) { interrupt() }})
		wantPartly(err)
		_, err = w.q.Undo(w.ctx, shift.Undo, delayqueue.UndoOptions{})
		w.check(err)
		equal(w, "the tasks with their old time", dueAt(due), count)
	})
}

func TestMarksGoByThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, memory.New(), 10*24*time.Hour)
		w.enqueue(delayqueue.Request{ID: "a", Delay: 1000 * time.Hour})
		shift, cancel := w.undoable(delayqueue.ActionShift, time.Hour), w.undoable(delayqueue.ActionCancel, 0)
		time.Sleep(25 * time.Hour)
		_, err := w.q.Undo(w.ctx, cancel, delayqueue.UndoOptions{})
		w.wantError(err, delayqueue.ErrNothingToUndo)
		w.wantUndo(shift, outcomes{"a": "gone"})
		time.Sleep(7 * 24 * time.Hour)
		equal(w, "the marks left", len(w.keysIn("undo/")), 0)
	})
}

func TestUndoRefusesATokenThatIsNotOfItsQueue(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueueFarOff("a")
		token, other := w.undoable(delayqueue.ActionCancel, 0), w.openNamed(w.store, "other", delayqueue.Options{})
		before := w.revision()
		_, err := other.Undo(w.ctx, token, delayqueue.UndoOptions{})
		w.wantError(err, delayqueue.ErrInvalid)
		w.wantText(err.Error(), fmt.Sprintf("from the queue %q", w.q.Name()))
		for _, bad := range []string{"", "secret", token + "/", strings.ToUpper(token), token[1:]} {
			_, err := w.q.Undo(w.ctx, bad, delayqueue.UndoOptions{})
			if w.wantError(err, delayqueue.ErrInvalid); strings.Contains(err.Error(), "secret") {
				w.Errorf("the error %q repeats the text", err)
			}
		}
		equal(w, "the revision", w.revision(), before)
	})
}
