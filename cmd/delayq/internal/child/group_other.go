//go:build !unix

package child

import "os/exec"

// confine has no process groups to work with, so cancelling kills the command
// alone, at once.
func confine(*exec.Cmd) (release func()) { return func() {} }
