//go:build !linux

package main

import "syscall"

// isolate leaves a daemon to run under the benchmark's own account.
func isolate(string) (*syscall.SysProcAttr, error) { return new(syscall.SysProcAttr), nil }
