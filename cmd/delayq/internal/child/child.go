// Package child runs a user's command so that it does not outlive its parent.
package child

import (
	"cmp"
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
	// KillDelay is the time from SIGTERM to SIGKILL: two seconds by default.
	KillDelay time.Duration
}

// Run runs the command in a process group of its own, and kills what is left of
// the group when the command exits. If ctx ends first, the group gets SIGTERM,
// and then SIGKILL.
//
// It returns nil for exit status 0, even after SIGTERM. Any other status is an
// error that wraps [*exec.ExitError] and ends with the last of standard error.
func (c Command) Run(ctx context.Context, options Options) error {
	stderr := &tail{copyTo: options.Stderr}
	options.Stderr = stderr
	state, err := c.run(ctx, options)
	if state != nil && state.Success() {
		return nil
	}
	if last := stderr.String(); last != "" {
		return fmt.Errorf("%w: %s", err, last)
	}
	return err
}

// Status is [Command.Run], but returns the exit status as a shell would: 128 plus
// the signal's number if one ended the command. An error means that it never ran.
func (c Command) Status(ctx context.Context, options Options) (int, error) {
	state, err := c.run(ctx, options)
	if state == nil {
		return 0, err
	}
	return shellStatus(state), nil
}

func (c Command) run(ctx context.Context, options Options) (*os.ProcessState, error) {
	// Linux sends the parent-death signal when the starting thread ends, so no
	// other goroutine may get the chance to end this one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Env = append(os.Environ(), options.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = options.Stdin, options.Stdout, options.Stderr
	cmd.WaitDelay = cmp.Or(options.KillDelay, killDelay)
	release := confine(cmd)
	defer release()

	err := cmd.Run()
	return cmd.ProcessState, err
}
