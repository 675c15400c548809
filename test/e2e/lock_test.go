//go:build unix

package e2e_test

import (
	"syscall"
	"testing"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestKilledLockHolderTakesItsCommandAlong(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	holder := sh.start("lock", "run", "x", "--lease", "3s", "--", "sh", "-c", stuck)
	holder.stdout.await("started")
	waiter := sh.start("lock", "run", "x", "--wait", "--", "echo", "next")

	holder.signal(syscall.SIGKILL)
	holder.stdout.rest() // the command and its child hold this pipe while they live
	waiter.stdout.await("next")
	waiter.exits(0)
}

func TestCommandIsKilledWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	sh := shell{t: t, store: server.URL()}
	holder := sh.start("lock", "run", "x", "--lease", "3s", "--", "sh", "-c", "trap '' TERM; "+stuck)
	holder.stdout.await("started")

	server.Stop()
	holder.stderr.await("the lock was lost")
	holder.stdout.rest()
	holder.exits(128 + int(syscall.SIGKILL))
}
