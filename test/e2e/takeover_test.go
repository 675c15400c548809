//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

// startBusyLeader starts a leader whose lease outlasts the test's patience. Its one handler
// runs the task "running" until finish is called.
func startBusyLeader(t *testing.T, sh shell) (leader *process, finish func()) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "finish")
	sh.run("enqueue", "--id", "running")
	leader = sh.start("consume", "--lease", "10m", "--concurrency", "1", "--",
		"sh", "-c", `echo "started $DELAYQ_ID"; until [ -e "$0" ]; do sleep 0.1; done`, file)
	leader.stdout.await("started running")
	return leader, func() {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// replace signals a leader, and returns the standby that has taken over and run a task.
func replace(sh shell, leader *process, sig os.Signal) *process {
	sh.t.Helper()
	standby := sh.start("consume", "--print", "--takeover", "500ms")
	standby.stderr.await("status=standby")
	leader.signal(sig)
	sh.run("enqueue", "--id", "waiting")
	standby.stderr.await("status=leader")
	standby.stdout.await(`"waiting"`)
	return standby
}

// wantDoneAtFirstAttempt waits until the tasks "running" and "waiting" are done.
func wantDoneAtFirstAttempt(t *testing.T, sh shell) {
	t.Helper()
	awaitEach(sh.start("watch", "--json", "--from-revision", "1", "--type", "done").stdout, []string{`"id":"running"`, `"id":"waiting"`})
	for _, id := range []string{"running", "waiting"} {
		wantTask(t, sh.task(id), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
	}
}

func TestTakeoverReplacesAKilledLeader(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	leader, _ := startBusyLeader(t, sh)
	standby := replace(sh, leader, syscall.SIGKILL)
	standby.signal(syscall.SIGTERM)
	standby.exits(0)
	wantTask(t, sh.task("waiting"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
	if task := sh.task("running"); task.State != delayqueue.StateRunning {
		t.Errorf("the killed leader's task is %s, want it to be running until that leader's lease ends", task.State)
	}
}

func TestAFrozenLeaderIsReplacedAndJoinsAgain(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	frozen, finish := startBusyLeader(t, sh)
	standby := replace(sh, frozen, syscall.SIGSTOP)

	frozen.signal(syscall.SIGCONT)
	frozen.stderr.await("joins again")
	frozen.stderr.await("status=standby") // while its task still runs
	finish()
	wantDoneAtFirstAttempt(t, sh)

	standby.signal(syscall.SIGTERM)
	standby.exits(0)
	sh.run("enqueue", "--id", "later")
	frozen.stdout.await("started later")
}

// Release 1 answers no probe, so one would replace it although it is only busy.
func aBusyRelease1LeaderIsNotReplaced(t *testing.T, old, current shell) {
	_, finish := startBusyLeader(t, old)
	old.run("enqueue", "--id", "waiting")
	standby := current.start("consume", "--print", "--takeover", "100ms")
	standby.stderr.await("status=standby")

	// The standby has had its chance once a slower one, which starts later, has replaced a leader.
	other := current
	other.env = []string{"DELAYQ_QUEUE=takeover_other"}
	leader, _ := startBusyLeader(t, other)
	replace(other, leader, syscall.SIGKILL)

	finish()
	wantDoneAtFirstAttempt(t, current)
	standby.signal(syscall.SIGTERM)
	if log := standby.exits(0); strings.Contains(log, "status=leader") {
		t.Errorf("the standby took over:\n%s", log)
	}
}
