package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/child"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/when"
)

func newLockRun(a *app) *cobra.Command {
	var (
		options  lock.Options
		shedlock shedlockFlags
	)
	cmd := &cobra.Command{
		Use:   "run NAME [flags] -- CMD [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock. If the lock is held, exit with 4; otherwise
with the command's own code, or 128 plus the number of the signal that ended it.

CMD runs with no shell, on this process's standard streams, and gets the fencing
token in DELAYQ_TOKEN. If the lock is lost, --at-most passes or delayq is told to
stop, CMD and its children get SIGTERM, and SIGKILL a tenth of the lease later.`,
		Example: `  delayq lock run report --at-least 1m --at-most 1h -- ./report.sh
  delayq lock run migrate --wait -- ./migrate up`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return failure.Invalid("give a lock's name, then --, then a command")
			}
			command, err := child.Find(args[1:])
			if err != nil {
				return failure.Invalid("%w", err)
			}
			job := lockedJob(cmd, command, options)
			options.Prefix = a.prefix
			child.RefuseSuspension()
			if shedlock.given() && (cmd.Flags().Changed("store") || cmd.Flags().Changed("prefix")) {
				return failure.Invalid("--store and --prefix do not go with --shedlock or DELAYQ_SHEDLOCK; a lock must be in one place")
			}
			if shedlock.given() {
				return adviseWaiter(shedlock.run(cmd.Context(), args[0], options, job))
			}
			return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
				return adviseWaiter(lock.Run(ctx, store, args[0], options, job))
			})
		},
	}
	flags := cmd.Flags()
	flags.Var(parse.Into(&options.AtLeast, when.Duration), "at-least", "keep the lock for a `DURATION`, even if the command ends sooner")
	flags.Var(parse.Into(&options.AtMost, parse.PositiveDuration), "at-most", "stop the command after a `DURATION`")
	flags.Var(parse.Into(&options.Lease, parse.PositiveDuration), "lease", "the `DURATION` that the lock outlasts a crash (default 15s)")
	flags.BoolVar(&options.Wait, "wait", false, "wait for a held lock")
	shedlock.add(cmd)
	return cmd
}

// adviseWaiter keeps an interrupted wait from being told to give --wait.
func adviseWaiter(err error) error {
	if errors.Is(err, lock.ErrHeld) && errors.Is(err, context.Canceled) {
		return failure.WithAdvice(err, "The command did not run.")
	}
	return err
}

// lockedJob runs a command so that it is dead before its lock can expire.
func lockedJob(cmd *cobra.Command, command child.Command, options lock.Options) func(context.Context, int64) error {
	return func(ctx context.Context, token int64) error {
		status, err := command.Status(ctx, child.Options{
			Env:       []string{fmt.Sprintf("DELAYQ_TOKEN=%d", token)},
			Stdin:     cmd.InOrStdin(),
			Stdout:    cmd.OutOrStdout(),
			Stderr:    cmd.ErrOrStderr(),
			KillDelay: options.Grace() / 2,
		})
		if status != 0 {
			return statusError(status)
		}
		return err
	}
}
