package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

// enqueueFlags describe one task, or the defaults of a file's.
type enqueueFlags struct {
	request  delayqueue.Request
	due      dueFlags
	notAfter string
	replace  bool
	file     fileFlags
}

func newEnqueue(a *app) *cobra.Command {
	var f enqueueFlags
	cmd := &cobra.Command{
		Use:   "enqueue [flags] [PAYLOAD | - | --file FILE]",
		Short: "Add a task and print its ID, or add a file of tasks",
		Long: `Add a task, and print its ID once it is stored. It is due now unless --in or --at
says otherwise. A payload of - is read from standard input.

With --file, add every task in a file, which is checked whole first. Its fields are
id, kind, payload, payload_base64, headers, group, priority, due, delay, not_after,
max_attempts, timeout and max_delay. The other flags give the values that a task
leaves out. For a table with columns of your own, --column maps a field to a column,
and --payload-from-columns makes the payload of the others.`,
		Example: `  delayq enqueue --id close-42 --kind close --in 30m '{"order":42}'
  delayq enqueue --at '2030-03-04 09:00' --zone Europe/Berlin - < report.json
  delayq enqueue --id index-7 --in 30s --replace --max-delay 5m
  delayq enqueue --group tenant:42 --priority -10 --kind newsletter
  delayq enqueue --file reminders.csv --kind remind --zone Europe/Berlin
  delayq enqueue --file mail.csv --column due='Send At' --payload-from-columns --date-order dmy --zone UTC`,
		Args: arguments(0, 1, "at most one payload (quote it if it has spaces)"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := f.resolve(cmd, args)
			switch {
			case err != nil:
				return err
			case f.file.path != "":
				f.file.options.Defaults, f.file.options.Zone = request, f.due.zone
				return a.enqueueFile(cmd, f.file)
			}
			return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
				task, err := q.Enqueue(ctx, request)
				if err != nil {
					return err
				}
				return a.printer(cmd).Print(task, output.Row{task.ID})
			})
		},
	}
	cmd.Flags().Var(parse.Into(&f.request.ID, parse.NonEmpty), "id", "the task's `ID` (default a new UUID)")
	cmd.Flags().BoolVar(&f.replace, "replace", false, "replace an unfinished task that has this ID")
	cmd.Flags().Var(parse.Into(&f.request.MaxDelay, parse.PositiveDuration), "max-delay", "with --replace, stay due within a `DURATION` of the first enqueue that has not yet run")
	cmd.Flags().Var(parse.Into(&f.notAfter, parse.NonEmpty), "not-after", "start no attempt after a `TIME`, or a duration from now")
	f.due.add(cmd)
	f.file.add(cmd)
	addTaskFlags(cmd, &f.request)
	return cmd
}

func (f *enqueueFlags) resolve(cmd *cobra.Command, args []string) (r delayqueue.Request, err error) {
	r = f.request
	switch hasFile := f.file.path != ""; {
	case hasFile && (r.ID != "" || len(args) > 0):
		return r, failure.Invalid("with --file, each task's ID and payload come from the file, so give no --id and no argument; quote a value that has spaces")
	case !hasFile && (f.file.dryRun || f.file.skip > 0):
		return r, failure.Invalid("--dry-run and --skip go with --file")
	case !hasFile && (f.file.options.Columns != nil || f.file.options.PayloadFromColumns || f.file.options.DateOrder != ""):
		return r, failure.Invalid("--column, --payload-from-columns and --date-order go with --file")
	case r.MaxDelay > 0 && !f.replace:
		return r, failure.Invalid("--max-delay limits replacing, so add --replace")
	}
	if f.replace {
		r.IfExists = delayqueue.Replace
	}
	if r.At, err = f.dueTime(cmd); err != nil {
		return r, err
	}
	if r.NotAfter, err = flagTime("not-after", f.notAfter, f.due.zone, timeOrAfterNow); err != nil {
		return r, err
	}
	r.Payload, err = readPayload(cmd, args)
	return r, err
}

// dueTime returns the zero time if no flag gives one.
func (f *enqueueFlags) dueTime(cmd *cobra.Command) (time.Time, error) {
	due := f.due
	if due.at == "" && (f.notAfter != "" || f.file.path != "") {
		due.zone = nil // it is for their times
	}
	if due == (dueFlags{}) {
		return time.Time{}, nil
	}
	return due.resolve(cmd)
}

func timeOrAfterNow(text string, zone *time.Location) (time.Time, error) {
	return when.TimeOrAfter(text, zone, time.Now())
}
