package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/schedulefile"
	"github.com/delayq/delayq/delayqueue/when"
)

const (
	exitOK = iota
	exitFailure
	exitMisuse
	exitNotFound
	exitConflict
)

// exitRule is the exit code and the advice for one cause of failure.
type exitRule struct {
	cause  error
	code   int
	advice string
}

// exitRules are tried in order. An error that also matches another, as an unknown outcome
// matches its cause, must come before that other.
var exitRules = []exitRule{
	{delayqueue.ErrOutcomeUnknown, exitFailure, "The write may have been applied. Look before you repeat it, as with 'delayq get ID'."},
	{delayqueue.ErrNoQueue, exitNotFound, "'delayq queues' shows the names."},
	{delayqueue.ErrQueueInUse, exitConflict, "Nothing was deleted. 'delayq stats' lists the consumers."},
	{delayqueue.ErrNoCursor, exitNotFound, "'delayq cursor list' shows the names. 'delayq watch --name' makes one."},
	{delayqueue.ErrNoSchedule, exitNotFound, "'delayq schedule list' shows the names."},
	{delayqueue.ErrNoGroupRule, exitNotFound, "'delayq group list' shows the patterns."},
	{delayqueue.ErrNothingToUndo, exitNotFound, "'delayq list --state cancelled' shows what is still retained."},
	{errNoneRestored, exitConflict, ""},
	{errNoFailedRow, exitNotFound, "'delayq outbox list' shows the numbers."},
	{lock.ErrHeld, exitConflict, "The command did not run. Give --wait to wait for the lock."},
	{lock.ErrOverrun, exitFailure, "The command was told to stop. Raise --at-most if it needs longer."},
	{lock.ErrLost, exitFailure, "The command was told to stop. A longer --lease keeps the lock through a longer outage."},
	{delayqueue.ErrCursorMoved, exitConflict, "Watch again to go on from the stored position."},
	{delayqueue.ErrInvalid, exitMisuse, ""},
	{delayqueue.ErrNotFound, exitNotFound, "Check the queue's name (-q). A finished task is kept only for a while."},
	{delayqueue.ErrDuplicate, exitConflict, "Choose another ID, or give --replace."},
	{delayqueue.ErrRunning, exitConflict, "Wait for the attempt to end, or stop it with 'delayq cancel --force'."},
	{delayqueue.ErrUnfinished, exitConflict, "A waiting task can be moved with 'delayq reschedule', or cancelled."},
	{delayqueue.ErrTooSoon, exitConflict, ""},
	{errNotDone, exitConflict, "'delayq retry' runs it again."},
	{errStillWaiting, exitFailure, "It stays in the queue. 'delayq get' says what it is doing."},
	{errWouldRefuse, exitConflict, ""},
	{errIDsTaken, exitConflict, "Import into another queue, or cancel and purge those tasks first."},
	{delayqueue.ErrFinished, exitConflict, ""},
	{delayqueue.ErrUnavailable, exitFailure, "Start a store with 'delayq serve', or name yours with --store or DELAYQ_STORE."},
	{delayqueue.ErrCompacted, exitFailure, "Give that revision or a later one as --from-revision, or to 'delayq cursor move'."},
	{delayqueue.ErrAhead, exitFailure, "Check the revision. If the store was restored from a backup, start from the present."},
	{delayqueue.ErrDenied, exitFailure, "Check the login in the store's URL, or in the variables that 'delayq help' names."},
}

// runError is an error from a command's own work. Any other comes from reading
// the command line, and is misuse.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// statusError is the failure of a user's command. It becomes delayq's own exit
// code, and delayq prints nothing: the command has written its own errors.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// markFailures makes cmd and the commands under it return a [runError].
func markFailures(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := run(cmd, args); err != nil {
				return runError{err}
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		markFailures(sub)
	}
}

// report explains how a command ended, and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[statusError](err); ok {
		if errors.Is(err, lock.ErrLost) {
			explain(cmd, err)
		}
		return int(status)
	}
	return explain(cmd, err)
}

// explain prints a failure and the advice for it, and returns its exit code.
func explain(cmd *cobra.Command, err error) int {
	message, rule := strings.TrimPrefix(withZoneHint(err).Error(), "delayq: "), exitRuleFor(err)
	if !cmd.HasParent() {
		message = strings.Join(strings.Fields(message), " ") // cobra suggests commands over several lines
	}
	if rule.code == exitMisuse {
		rule.advice = fmt.Sprintf("See '%s --help'.", cmd.CommandPath())
	}
	rule.advice = strings.TrimSpace(env.VariablesInUse(cmd) + " " + cmp.Or(failure.Advice(err), rule.advice))
	if !errors.As(err, new(runError)) && asksForJSONLog(os.Args[1:]) { // the format may not have been read yet
		stderr.UseJSON(cmd)
	}
	if stderr.IsJSON(cmd) {
		stderr.Logger(cmd).Error("the command failed", "err", message, "advice", rule.advice, "exit_code", rule.code)
		return rule.code
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "delayq:", output.Escape(message))
	if rule.advice != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), rule.advice)
	}
	return rule.code
}

func exitRuleFor(err error) exitRule {
	if !errors.As(err, new(runError)) {
		return exitRule{code: exitMisuse}
	}
	for _, rule := range exitRules {
		if errors.Is(err, rule.cause) {
			return rule
		}
	}
	return exitRule{code: exitFailure}
}

// withZoneHint names the flag that fixes a time without an offset, or a schedule without a zone.
func withZoneHint(err error) error {
	if errors.Is(err, when.ErrNoZone) || errors.Is(err, schedulefile.ErrNoZone) {
		return fmt.Errorf("%w with --zone", err)
	}
	return err
}

// asksForJSONLog reads the format from a command line that could not be parsed as a whole.
func asksForJSONLog(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.String(stderr.FormatFlag, os.Getenv(env.VariableOf(stderr.FormatFlag)), "")
	_ = flags.Parse(args) // the first parser's error is the one to report
	return *format == "json"
}
