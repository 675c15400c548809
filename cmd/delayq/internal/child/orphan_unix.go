//go:build unix && !linux

package child

import "syscall"

// dieWithParent leaves the work to the group's guard.
func dieWithParent(*syscall.SysProcAttr) {}
