//go:build unix

package child

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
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

	signal := func(sig syscall.Signal) error {
		if cmd.Process == nil {
			return nil
		}
		return syscall.Kill(-cmp.Or(leader, cmd.Process.Pid), sig)
	}
	cmd.Cancel = func() error { return signal(syscall.SIGTERM) }
	return func() {
		_ = signal(syscall.SIGKILL) // fails only if the group is empty
		reap()
	}
}

// startGuard starts the leader of a new group. On a system with no shell it
// returns zero, and the command leads the group unguarded.
func startGuard() (pid int, reap func()) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return 0, func() {}
	}
	return guard.Process.Pid, func() {
		_ = lifeline.Close()
		_ = guard.Wait() // it always dies by a signal
	}
}

func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
