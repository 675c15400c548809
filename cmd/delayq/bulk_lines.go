package main

import (
	"cmp"
	"errors"
	"os/signal"
	"syscall"
)

// taskLines is the outcome of printing a line for each task of a bulk change. A failure to print
// does not stop the change.
type taskLines struct{ failure error }

// newTaskLines keeps the process alive when a reader such as head has seen enough. Otherwise the
// change would stop halfway, with nothing said.
func newTaskLines(dryRun bool) *taskLines {
	if !dryRun {
		signal.Ignore(syscall.SIGPIPE)
	}
	return new(taskLines)
}

// printed takes the error of one line.
func (l *taskLines) printed(err error) {
	if !errors.Is(err, syscall.EPIPE) {
		l.failure = cmp.Or(l.failure, err)
	}
}
