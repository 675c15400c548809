// Delayq schedules tasks on a delay queue, runs them when they are due, and shows
// what became of them. See "delayq --help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/orphans"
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
		note(root, "delayq: stopped at once by a second signal")
		os.Exit(exitFailure)
	}()
	return ctx
}
