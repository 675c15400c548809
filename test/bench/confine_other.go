//go:build !linux

package main

import "syscall"

// confine leaves a daemon to run under the benchmark's own account.
func confine(string) (*syscall.SysProcAttr, error) { return new(syscall.SysProcAttr), nil }
