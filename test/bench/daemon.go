package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// findProgram looks on the PATH, and then where Debian keeps PostgreSQL.
func findProgram(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1], nil
	}
	return "", fmt.Errorf("%s is not installed, or not on the PATH", name)
}

// command prepares an installed program to run in dir. It gets none of the
// caller's variables, which could change its settings or translate its log.
func command(ctx context.Context, dir, name string, args ...string) (*exec.Cmd, error) {
	path, err := findProgram(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	cmd.SysProcAttr, err = isolate(dir)
	return cmd, err
}

// A daemon is an installed server program.
type daemon struct {
	program string
	args    []string
	// ready is what it logs once it takes connections.
	ready string
}

// start returns once the daemon is ready. It outlives the context, so that its
// clients can close first, and crashed is told if it exits before stop is called.
func (d daemon) start(ctx context.Context, dir string, crashed func(error)) (stop func(), err error) {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logged := func() []byte {
		text, _ := os.ReadFile(log.Name()) // An unreadable log counts as empty.
		return text
	}
	wanted, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	cmd, err := command(wanted, dir, d.program, d.args...)
	if err == nil {
		cmd.Stdout, cmd.Stderr = log, log
		err = cmd.Start()
	}
	if err != nil {
		dismiss()
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if err := cmd.Wait(); wanted.Err() == nil {
			crashed(errors.Join(fmt.Errorf("%s ended by itself:\n%s", d.program, logged()), err))
		}
	}()
	stop = func() {
		dismiss()
		<-exited
	}
	if err := await(ctx, func() bool { return bytes.Contains(logged(), []byte(d.ready)) }); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}
