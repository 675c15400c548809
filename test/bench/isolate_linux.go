package main

import (
	"os"
	"syscall"
)

const nobody = 65534

// isolate makes a daemon die with the benchmark, and keeps Ctrl-C from it so that
// the benchmark can stop it last. PostgreSQL refuses to run as root, so root
// gives the daemon and its folder to an unprivileged account.
func isolate(dir string) (*syscall.SysProcAttr, error) {
	attr := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if os.Geteuid() != 0 {
		return attr, nil
	}
	attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return attr, os.Chown(dir, nobody, nobody)
}
