//go:build unix

package child

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// guardScript kills its process group once its input closes, which happens
// however the parent dies. The parent-death signal alone would spare the
// command's own children, and not every system has one.
const guardScript = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// confine sets cmd up to run in a new process group, and returns a function that
// kills the group.
func confine(cmd *exec.Cmd) (release func()) {
	leader, reap := startGuard()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader}
	dieWithParent(cmd.SysProcAttr)

	send := func(sig syscall.Signal) error {
		if cmd.Process == nil {
			return nil
		}
		return syscall.Kill(-cmp.Or(leader, cmd.Process.Pid), sig)
	}
	awaitExit := followDescendants(cmd)
	var deadline time.Time // cmd.Wait returns only after Cancel has
	cmd.Cancel = func() error {
		deadline = time.Now().Add(cmd.WaitDelay)
		return send(syscall.SIGTERM)
	}
	return func() {
		// A wrapper script dies at once, and its children still deserve their time.
		awaitExit(deadline)
		_ = send(syscall.SIGKILL) // fails only if the group is empty
		reap()
	}
}

// followDescendants gives cmd a pipe for its descendants to inherit. The function
// that it returns waits until all have exited, or a deadline has passed.
func followDescendants(cmd *exec.Cmd) (awaitExit func(deadline time.Time)) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return func(time.Time) {}
	}
	cmd.ExtraFiles = []*os.File{theirs}
	return func(deadline time.Time) {
		defer ours.Close()
		if theirs.Close() == nil && !deadline.IsZero() && ours.SetReadDeadline(deadline) == nil {
			_, _ = io.Copy(io.Discard, ours) // it ends with the last holder, or at the deadline
		}
	}
}

// RefuseSuspension keeps Ctrl-Z from stopping this process, which would leave a
// command running with nobody to watch over it.
func RefuseSuspension() { signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP) }

// startGuard starts the leader of a new group. On a system with no shell it
// returns zero, and the command leads the group unguarded.
func startGuard() (pid int, reap func()) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return 0, func() {}
	}
	return guard.Process.Pid, func() {
		_ = input.Close()
		_ = guard.Wait() // it always dies by a signal
	}
}

func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
