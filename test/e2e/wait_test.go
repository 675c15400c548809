//go:build unix

package e2e_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestWaitSaysWhyItGivesUp(t *testing.T) {
	t.Parallel()
	sh, silent := newShell(t), holdPort(t)
	sh.run("enqueue", "--id", "later", "--in", "1h")
	noStore := shell{t: t, store: "etcd://" + silent}
	for waiter, why := range map[*process]string{
		sh.start("wait", "later", "--timeout", "3s"):      `(?s)timed out after 3s.*stays in the queue`,
		noStore.start("wait", "later"):                    `(?s)^delayq: etcd at ` + silent + `.*delayq serve`,
		noStore.start("wait", "later", "--timeout", "1s"): `(?s)etcd at ` + silent + `.*delayq serve`,
	} {
		if out := waiter.stdout.rest(); out != "" {
			t.Errorf("it printed %q", out)
		}
		wantMatch(t, waiter.exits(1), why)
	}
}

func TestAStandbyWatchGoesOnWithNoGap(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	watch := []string{"watch", "--name", "audit", "--standby", "--from-revision", "1", "--type", "enqueued"}
	enqueue := func(id string) { sh.run("enqueue", "--id", id, "--in", "1h") }
	first := sh.start(watch...)
	enqueue("task-1")
	first.stdout.await("task-1")
	second := sh.start(watch...)
	second.stderr.await("stands by")
	enqueue("task-2")
	first.stdout.await("task-2")

	// While the second is frozen, nobody is watching.
	second.signal(syscall.SIGSTOP)
	first.signal(syscall.SIGTERM)
	first.exits(0)
	enqueue("task-3")
	second.signal(syscall.SIGCONT)
	enqueue("task-4")
	for _, id := range []string{"task-3", "task-4"} {
		if line := second.stdout.await("task-"); !strings.HasSuffix(line, id) {
			t.Fatalf("the second watch printed %q, want %s", line, id)
		}
	}
	second.signal(syscall.SIGTERM)
	second.exits(0)
}
