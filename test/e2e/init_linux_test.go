package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

const (
	// makeOrphan is a script that leaves a process whose parent has exited.
	makeOrphan = `orphan=$(sh -c 'sleep 300 >/dev/null 2>&1 & echo $!'); `
	// killOrphan kills that process, and waits until it is reaped. "kill -0" still finds a zombie.
	killOrphan = `kill $orphan || exit 99; while kill -0 $orphan 2>/dev/null; do sleep 0.05; done; `
)

// asProcess1 returns a shell that starts each program in a new PID namespace.
func (s shell) asProcess1() shell {
	s.t.Helper()
	// The first way needs root, and the second needs user namespaces.
	var err error
	for _, s.attributes = range []*syscall.SysProcAttr{{Cloneflags: syscall.CLONE_NEWPID}, {
		Cloneflags:  syscall.CLONE_NEWPID | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}} {
		trial := exec.Command("/bin/sh", "-c", "exit 0")
		trial.SysProcAttr = s.attributes
		if err = trial.Run(); err == nil {
			return s
		}
	}
	s.t.Skipf("this system cannot make a PID namespace: %v", err)
	return s
}

func TestConsumeAsProcess1ReapsOrphansAndKeepsEachExitStatus(t *testing.T) {
	t.Parallel()
	const tasks = 20
	sh := newShell(t)
	container := sh.asProcess1()
	file, ids := filepath.Join(t.TempDir(), "tasks.csv"), "id\n"
	for id := range tasks {
		ids += fmt.Sprintln(id)
	}
	if err := os.WriteFile(file, []byte(ids), 0o600); err != nil {
		t.Fatal(err)
	}
	sh.run("enqueue", "--file", file, "--attempts", "1")
	consumer := container.start("consume", "--", "sh", "-c", makeOrphan+killOrphan+`echo reaped by $PPID; exit $DELAYQ_ID`)
	for range tasks {
		consumer.stdout.await("reaped by 1\n")
	}
	consumer.signal(syscall.SIGTERM)
	consumer.exits(0)

	wantTask(t, sh.task("0"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
	dead := sh.run("list", "--state", "dead", "--json")
	for status := 1; status < tasks; status++ {
		if want := fmt.Sprintf(`"error":"exit status %d"`, status); !strings.Contains(dead, want) {
			t.Errorf("no dead task has %s:\n%s", want, dead)
		}
	}
}

func TestLockRunAsProcess1ReapsOrphansAndKeepsTheExitCode(t *testing.T) {
	t.Parallel()
	container := newShell(t).asProcess1()
	container.start("lock", "run", "a", "--", "sh", "-c", makeOrphan+killOrphan+"exit 7").exits(7)

	holder := container.start("lock", "run", "b", "--", "sh", "-c", stuck)
	holder.stdout.await("started")
	holder.signal(syscall.SIGTERM)
	holder.exits(128 + int(syscall.SIGTERM))
}

// serve starts no child, but an entry script or "docker exec" can leave orphans to it.
func TestServeAsProcess1ReapsOrphans(t *testing.T) {
	t.Parallel()
	dependOnSources()
	ready := filepath.Join(t.TempDir(), "ready")
	script := makeOrphan + `(until [ -e "$1" ]; do sleep 0.05; done; ` + killOrphan + `echo reaped) & exec "$0" serve --listen 127.0.0.1:0`
	server := newShell(t).asProcess1().startProgram("/bin/sh", "-c", script, filepath.Join(binDir, "delayq"), ready)
	server.stdout.await("Dashboard:")
	if err := os.WriteFile(ready, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	server.stdout.await("reaped")
	server.signal(syscall.SIGTERM)
	server.exits(0)
}
