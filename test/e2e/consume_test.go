//go:build unix

package e2e_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

// stuck is a script whose own child outlasts the test's patience.
const stuck = `sleep 300 & echo started; wait`

func wantTask(t *testing.T, task delayqueue.Task, state delayqueue.State, attempts int, outcomes ...delayqueue.Outcome) {
	t.Helper()
	var got []delayqueue.Outcome
	for _, attempt := range task.History {
		got = append(got, attempt.Outcome)
	}
	if task.State != state || task.Attempt != attempts || !slices.Equal(got, outcomes) {
		t.Errorf("%s is %s after %d attempts %v, want %s after %d %v", task.ID, task.State, task.Attempt, got, state, attempts, outcomes)
	}
}

func TestStandbyTakesOverFromKilledLeader(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("enqueue", "--id", "running")
	leader := sh.start("consume", "--lease", "5s", "--concurrency", "1", "--", "sh", "-c", stuck)
	leader.stdout.await("started")
	sh.run("enqueue", "--id", "waiting")
	standby := sh.start("consume", "--print", "--count", "2")
	standby.stderr.await("status=standby")

	leader.signal(syscall.SIGKILL)
	leader.stdout.rest() // the command and its child hold this pipe while they live
	standby.stderr.await("status=leader")
	standby.exits(0)
	wantTask(t, sh.task("running"), delayqueue.StateDone, 2, delayqueue.OutcomeLost, delayqueue.OutcomeSucceeded)
	wantTask(t, sh.task("waiting"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
}

func TestTaskIsHandedBackAfterGrace(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"obeys SIGTERM": stuck, "ignores SIGTERM": "trap '' TERM; " + stuck} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			sh.run("enqueue", "--id", "slow", "--attempts", "1")
			consumer := sh.start("consume", "--grace", "1s", "--", "sh", "-c", script)
			consumer.stdout.await("started")
			consumer.signal(syscall.SIGTERM)
			consumer.exits(0)
			consumer.stdout.rest()

			sh.run("consume", "--print", "--count", "1")
			wantTask(t, sh.task("slow"), delayqueue.StateDone, 1, delayqueue.OutcomeReleased, delayqueue.OutcomeSucceeded)
		})
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("enqueue", "--id", "slow")
	consumer := sh.start("consume", "--grace", "1h", "--", "sh", "-c", stuck)
	consumer.stdout.await("started")
	consumer.signal(syscall.SIGINT)
	consumer.stderr.await("status=draining")
	if log := sh.start("cancel", "slow").exits(4); !strings.Contains(log, "running") {
		t.Errorf("cancel says %q, want that the task is still running", log)
	}
	consumer.signal(syscall.SIGINT)
	consumer.exits(1)
	consumer.stdout.rest()
}

func TestTaskThatKillsItsConsumerEndsDead(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("enqueue", "--id", "poison", "--attempts", "3")
	sh.run("enqueue", "--id", "behind")
	consume := []string{
		"consume", "--lease", "2s", "--concurrency", "1", "--backoff", "10ms", "--",
		"sh", "-c", `[ "$DELAYQ_ID" != poison ] || kill -9 $PPID`,
	}
	for range 3 {
		sh.start(consume...).exits(killed)
	}
	sh.start(consume...)
	for _, event := range []string{"dead", "done"} {
		sh.start("watch", "--from-revision", "1", "--type", event).stdout.await(event)
	}
	lost := delayqueue.OutcomeLost
	wantTask(t, sh.task("poison"), delayqueue.StateDead, 3, lost, lost, lost)
	if got := sh.task("behind").State; got != delayqueue.StateDone {
		t.Errorf("the task behind is %s, want done", got)
	}
}

func TestPrintingToClosedPipeKeepsTask(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	consumer := sh.start("consume", "--print")
	if err := consumer.stdout.reader.Close(); err != nil {
		t.Fatal(err)
	}
	sh.run("enqueue", "--id", "unseen")
	if log := consumer.exits(1); !strings.Contains(log, "broken pipe") {
		t.Errorf("the log does not name the cause:\n%s", log)
	}
	task := sh.task("unseen")
	if waiting := task.State == delayqueue.StateReady || task.State == delayqueue.StateScheduled; !waiting || task.Attempt != 0 {
		t.Errorf("the task is %s after %d attempts, want waiting after none", task.State, task.Attempt)
	}
}
