//go:build !unix

package child

import (
	"os"
	"os/exec"
)

// confine has no process groups to work with, so cancelling kills the command
// alone, at once.
func confine(*exec.Cmd) (release func()) { return func() {} }

func shellStatus(state *os.ProcessState) int { return state.ExitCode() }

// RefuseSuspension does nothing, since there is no Ctrl-Z to refuse.
func RefuseSuspension() {}
