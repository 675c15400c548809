package server

import (
	"os"
	"syscall"
)

const nobody = 65534

// confine makes a server die with the test binary. Under root, which databases
// refuse to run as, it hands the server and its folder to an unprivileged account.
func confine(dir string) (*syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		return attr, nil
	}
	attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return attr, os.Chown(dir, nobody, nobody)
}
