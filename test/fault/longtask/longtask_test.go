//go:build unix

package longtask_test

import (
	"slices"
	"syscall"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

func TestAKilledTaskGoesOnFromItsLastCheckpoint(t *testing.T) {
	onEachStore(t, func(w *world) {
		killed := w.start("killed", 60)
		killed.prints(`attempt 1 begins with checkpoint ""`)
		killed.stores(1, 60)
		killed.Kill()

		successor := w.start("successor", 0)
		successor.prints(`attempt 2 begins with checkpoint "60"`)
		successor.stores(61, 100)
		successor.prints("the handler returns <nil>")
		w.wantDoneBy("successor")
	})
}

func TestAFencedAttemptStoresNoCheckpointAndNoResult(t *testing.T) {
	onEachStore(t, func(w *world) {
		frozen := w.start("frozen", 30)
		frozen.prints(`attempt 1 begins with checkpoint ""`)
		frozen.stores(1, 30)
		frozen.Signal(syscall.SIGSTOP)

		successor := w.start("successor", 50)
		successor.prints(`attempt 2 begins with checkpoint "30"`)
		successor.stores(31, 50)

		frozen.Signal(syscall.SIGCONT)
		frozen.Tell("go on")
		frozen.prints("step 31 is refused as stale")
		frozen.prints("the handler returns <nil>")
		frozen.stop() // by now it has stored all that it ever will
		task, err := w.queue.Get(w.ctx, taskID)
		w.check(err)
		if task.State != delayqueue.StateRunning || string(task.Checkpoint) != "50" || task.Result != nil {
			w.t.Fatalf("the task is %s with checkpoint %q and result %q, want it running with 50 and none", task.State, task.Checkpoint, task.Result)
		}

		successor.Tell("go on")
		successor.stores(51, 100)
		w.wantDoneBy("successor")
	})
}

// wantDoneBy requires Wait to return the task as done, after one lost attempt, with a consumer's result.
func (w *world) wantDoneBy(name string) {
	w.t.Helper()
	task, err := w.wait()
	w.check(err)
	if task.State != delayqueue.StateDone || string(task.Result) != name || task.Checkpoint != nil {
		w.t.Errorf("the task is %s with result %q and checkpoint %q, want it done with %q and none", task.State, task.Result, task.Checkpoint, name)
	}
	var outcomes []delayqueue.Outcome
	for _, attempt := range task.History {
		outcomes = append(outcomes, attempt.Outcome)
	}
	if want := []delayqueue.Outcome{delayqueue.OutcomeLost, delayqueue.OutcomeSucceeded}; !slices.Equal(outcomes, want) {
		w.t.Errorf("its attempts are %v, want %v", outcomes, want)
	}
}
