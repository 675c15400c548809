package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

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
	flags.Var(parse.Into(&a.prefix, parse.NonEmpty), "prefix", "the `PREFIX` of every key in the store (default $DELAYQ_PREFIX, or "+delayqueue.DefaultPrefix+")")
	flags.BoolVar(&a.json, "json", false, "print one JSON object a line")
	flags.Var(parse.Into(&a.jsonLog, stderr.ParseFormat), stderr.FormatFlag, "the `FORMAT` of standard error: text or json (default $DELAYQ_LOG_FORMAT, or text)")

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
	if err := env.Read(cmd); err != nil {
		return err
	}
	if a.jsonLog {
		stderr.UseJSON(cmd)
		stderr.RedirectLibraryLogs(cmd)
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
