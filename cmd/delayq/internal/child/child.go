// Package child runs a user's command so that it does not outlive its parent.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"
)

// killDelay is the time from asking a command to stop to killing it. It is less
// than a consumer waits for an interrupted handler.
const killDelay = 2 * time.Second

// Command is a program and its arguments. No shell reads them.
type Command struct {
	args []string
}

// Find returns the command that args spell, or an error if its program cannot be
// run. There must be at least one arg.
func Find(args []string) (Command, error) {
	if _, err := exec.LookPath(args[0]); err != nil {
		return Command{}, fmt.Errorf("cannot run %q: %w", args[0], errors.Unwrap(err))
	}
	return Command{args: args}, nil
}

// Options are the surroundings of one run. A nil stream is the null device.
type Options struct {
	// Env holds NAME=VALUE pairs to add to this process's environment.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs the command in a process group of its own, and kills what is left of
// the group when the command exits. If ctx ends first, the group gets SIGTERM,
// and SIGKILL two seconds later.
//
// It returns nil for exit status 0, even after SIGTERM. Any other status is an
// error that wraps [*exec.ExitError] and ends with the last of standard error.
func (c Command) Run(ctx context.Context, options Options) error {
	// Linux sends the parent-death signal when the starting thread ends, so no
	// other goroutine may get the chance to end this one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	stderr := &tail{copyTo: options.Stderr}
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Env = append(os.Environ(), options.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = options.Stdin, options.Stdout, stderr
	cmd.WaitDelay = killDelay
	release := confine(cmd)
	defer release()

	err := cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	if last := stderr.String(); last != "" {
		return fmt.Errorf("%w: %s", err, last)
	}
	return err
}
