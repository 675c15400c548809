//go:build !linux

package server

import "syscall"

// confine leaves a server to run as the test's own account.
func confine(string) (*syscall.SysProcAttr, error) { return new(syscall.SysProcAttr), nil }
