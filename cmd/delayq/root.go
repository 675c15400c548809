package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

const (
	defaultAddress = "127.0.0.1:2379"
	defaultStore   = "etcd://" + defaultAddress
	defaultQueue   = "default"
)

// app holds the global flags, and opens what they name.
type app struct {
	prefix  string
	json    bool
	jsonLog bool
}

func newRoot() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:   "delayq",
		Short: "A distributed delay queue on etcd or Redis",
		Long: `delayq stores tasks in etcd or Redis, and runs each on one elected consumer when it
is due.

For TLS and login to etcd:// it reads ETCDCTL_CACERT, ETCDCTL_CERT, ETCDCTL_KEY,
ETCDCTL_USER and ETCDCTL_PASSWORD. For redis:// it reads DELAYQ_REDIS_CACERT,
DELAYQ_REDIS_CERT, DELAYQ_REDIS_KEY and REDISCLI_AUTH.

Exit codes: 0 success, 1 failure, 2 misuse or bad input, 3 not found, 4 conflict.`,
		Example: `  delayq serve &
  delayq enqueue --in 5s hello
  delayq consume --print --count 1`,
		Version:           thisBuild().String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.prepare(cmd) },
	}
	// The variables are not the flags' defaults, since help would print a password.
	flags := root.PersistentFlags()
	flags.String("store", "", "the store's `URL` (default $DELAYQ_STORE, or "+defaultStore+")")
	flags.StringP("queue", "q", "", "the queue's `NAME` (default $DELAYQ_QUEUE, or \""+defaultQueue+"\")")
	flags.Var(parsed(&a.prefix, nonEmpty), "prefix", "the `PREFIX` of every key in the store (default $DELAYQ_PREFIX, or "+delayqueue.DefaultPrefix+")")
	flags.BoolVar(&a.json, "json", false, "print one JSON object a line")
	flags.Var(parsed(&a.jsonLog, wantsJSON), logFormatFlag, "the `FORMAT` of standard error: text or json (default $DELAYQ_LOG_FORMAT, or text)")

	root.AddCommand(
		newServe(a), newEnqueue(a), newConsume(a),
		newGet(a), newWait(a), newCancel(a), newReschedule(a), newRetry(a), newPurge(a),
		newErrors(a), newShift(a), newUndo(a),
		newPause(a), newResume(a), newQueues(a), newQueue(a),
		newList(a), newStats(a), newWatch(a),
		newReplay(a), newCursor(a), newExport(a), newImport(a), newDoctor(a),
		newSchedule(a), newGroup(a), newLock(a), newOutbox(a), newVersion(a),
		newBackup(a), newRestore(a),
	)
	refuseUnknownHelp(root)
	markFailures(root)
	a.addCompletions(root)
	return root
}

// prepare runs once the command line is parsed, and before any command.
func (a *app) prepare(cmd *cobra.Command) error {
	if err := readEnvironment(cmd); err != nil {
		return err
	}
	if a.jsonLog {
		logAsJSON(cmd)
		redirectLibraryLogs(cmd)
	}
	return nil
}

// refuseUnknownHelp makes "help TYPO" misuse, where cobra would exit with 0.
func refuseUnknownHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		if _, _, err := root.Find(args); err != nil {
			return fmt.Errorf("there is no command %q; 'delayq help' lists them", args[0])
		}
		return nil
	}
}

// withStore runs work on the store that the flags name, dialled at its first use.
func (a *app) withStore(cmd *cobra.Command, work func(context.Context, backend.Store) error) error {
	return connect.With(cmd.Context(), storeURL(cmd), work)
}

// withQueue runs work on the queue that the flags name.
func (a *app) withQueue(cmd *cobra.Command, work func(context.Context, *delayqueue.Queue) error) error {
	return a.withQueueOptions(cmd, a.queueOptions(cmd), work)
}

// withScheduleQueue is [app.withQueue] for a command that prints the warnings about
// expressions itself, so that the queue must not log them too.
func (a *app) withScheduleQueue(cmd *cobra.Command, work func(context.Context, *delayqueue.Queue) error) error {
	options := a.queueOptions(cmd)
	options.Logger = nil
	return a.withQueueOptions(cmd, options, work)
}

func (a *app) withQueueOptions(cmd *cobra.Command, options delayqueue.Options, work func(context.Context, *delayqueue.Queue) error) error {
	return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
		q, err := delayqueue.New(store, queueName(cmd), options)
		if err != nil {
			return err
		}
		defer q.Close()
		return work(ctx, q)
	})
}

func (a *app) openQueue(cmd *cobra.Command, store backend.Store, name string) (*delayqueue.Queue, error) {
	return delayqueue.New(store, name, a.queueOptions(cmd))
}

func (a *app) queueOptions(cmd *cobra.Command) delayqueue.Options {
	return delayqueue.Options{Prefix: a.prefix, Logger: newLogger(cmd)}
}

func queueName(cmd *cobra.Command) string {
	return setting(cmd, "queue", defaultQueue)
}

func (a *app) printer(cmd *cobra.Command) *output.Printer {
	return output.New(cmd.OutOrStdout(), a.json)
}

func storeURL(cmd *cobra.Command) string {
	return setting(cmd, "store", defaultStore)
}

// setting prefers a flag even if it is empty, so that a script's unset variable is
// an error and not a write to the default queue.
func setting(cmd *cobra.Command, flag, fallback string) string {
	if f := cmd.Flag(flag); f.Changed {
		return f.Value.String()
	}
	return cmp.Or(os.Getenv(variableOf(flag)), fallback)
}
