// Delayq schedules tasks on a delay queue, runs them when they are due, and shows
// what became of them. See "delayq --help".
//
// root.go lists the commands. The other files are named by family:
//
//   - task_ files read or move tasks, and bulk_ files change one task or all that match a filter.
//   - queue_, event_ and store_ files work on a whole queue, on its history, and on the store.
//   - consume, enqueue, group, lock, outbox, schedule, serve and version are named after their command.
//   - shared_ files hold no command. They open the queue, and define common flags and the exit codes.
//
// The packages under internal know of no particular command. They read settings (parse, env), print
// (output, cell, stderr, progress, failure), open things (connect, files, web) and manage processes
// (child, orphans).
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/orphans"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
)

func main() {
	var code int
	orphans.ReapDuring(func() {
		root := newRoot()
		code = report(root.ExecuteContextC(untilSignal(root)))
	})
	os.Exit(code)
}

// untilSignal returns a context that ends at the first SIGINT or SIGTERM. The
// second ends the process.
func untilSignal(root *cobra.Command) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		stderr.Note(root, "delayq: stopped at once by a second signal")
		os.Exit(exitFailure)
	}()
	return ctx
}
