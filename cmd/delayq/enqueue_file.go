package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/progress"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/delayqueue/when"
)

// fileFlags are the flags of enqueue that go with a file of tasks.
type fileFlags struct {
	path    string
	dryRun  bool
	skip    int
	options taskfile.Options
}

func (f *fileFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parse.Into(&f.path, parse.NonEmpty), "file", "add the tasks in a `FILE` of JSON Lines, JSON, CSV or TSV; - is standard input")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only check the file; with --json, print the tasks as they were read")
	flags.Var(parse.Into(&f.skip, parse.PositiveInt), "skip", "skip the file's first `N` tasks, to go on after an interruption")
	flags.Var(parse.Into(&f.options.Columns, f.addColumn), "column", "take a field from a table's column, as `FIELD=NAME`; repeat it for each field")
	flags.BoolVar(&f.options.PayloadFromColumns, "payload-from-columns", false, "make each payload a JSON object of the columns that fill no field")
	flags.Var(parse.Into(&f.options.DateOrder, dateOrder), "date-order", "the `ORDER` of the file's dates such as 03/04/2030: dmy or mdy")
}

// dateOrder reads "dmy" or "mdy", in any letter case.
func dateOrder(text string) (when.DateOrder, error) {
	order := when.DateOrder(strings.ToLower(text))
	if order != when.DayFirst && order != when.MonthFirst {
		return "", errors.New("write dmy if the day comes first, or mdy if the month does; a date that starts with its year needs neither")
	}
	return order, nil
}

// addColumn returns the columns so far, and one more.
func (f *fileFlags) addColumn(text string) (map[string]string, error) {
	field, name, found := strings.Cut(text, "=")
	field = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(field)), "-", "_")
	if !found {
		return nil, errors.New("write FIELD=NAME, such as due='Send At'")
	}
	if _, taken := f.options.Columns[field]; taken {
		return nil, errors.New("that field has a column already; give it one")
	}
	columns := map[string]string{field: name}
	maps.Copy(columns, f.options.Columns)
	return columns, nil
}

func (a *app) enqueueFile(cmd *cobra.Command, flags fileFlags) error {
	in, err := files.Open(cmd, flags.path)
	if err != nil {
		return failure.Invalid("%w", err)
	}
	defer in.Close()
	file, err := checkFile(cmd, in, flags.options)
	if err != nil {
		return err
	}
	defer file.Close()
	warnings := fileWarnings(file)
	for _, warning := range warnings {
		stderr.Warn(cmd, warning)
	}
	if flags.dryRun {
		return a.previewFile(cmd, file, len(warnings))
	}
	return a.withQueue(cmd, func(ctx context.Context, q *delayqueue.Queue) error {
		bar := progress.New(cmd.ErrOrStderr(), "Storing")
		result, err := file.Enqueue(ctx, q, taskfile.EnqueueOptions{Skip: flags.skip, OnProgress: bar.Set})
		bar.Clear()
		return a.reportLoad(cmd, result, len(warnings), err)
	})
}

// checkFile opens a task file, or lists what is wrong with it.
func checkFile(cmd *cobra.Command, in io.Reader, options taskfile.Options) (*taskfile.File, error) {
	bar := progress.New(cmd.ErrOrStderr(), "Checking")
	options.OnProgress = bar.Count
	file, err := taskfile.Open(cmd.Context(), in, options)
	bar.Clear()
	bad, ok := errors.AsType[*taskfile.InvalidError](err)
	if !ok {
		return file, err
	}
	for _, line := range bad.Lines {
		stderr.Note(cmd, "%v", withDateOrderHint(withZoneHint(line)))
	}
	if header, ok := errors.AsType[*taskfile.ColumnsError](bad); ok {
		for _, line := range columnAdvice(header, options) {
			stderr.Note(cmd, "%s", line)
		}
		return nil, failure.Invalid("nothing was stored; map the columns, or correct the header")
	}
	if bad.More {
		return nil, failure.Invalid("nothing was stored; the file has the problems above, and more")
	}
	return nil, failure.Invalid("nothing was stored; correct the lines above")
}

func (a *app) previewFile(cmd *cobra.Command, file *taskfile.File, warnings int) error {
	printer := a.printer(cmd)
	if !a.json {
		summary := checkedPhrase(file.Len())
		if warnings > 0 {
			summary = fmt.Sprintf("The file has %s, and %s. Nothing was stored.", tasksPhrase(file.Len()), english.Plural(warnings, "warning", ""))
		}
		return printer.Print(nil, output.Row{summary})
	}
	for entry, err := range file.Entries() {
		if err := cmp.Or(err, cmd.Context().Err()); err != nil {
			return err
		}
		if err := printer.Print(entry); err != nil {
			return err
		}
	}
	return nil
}

func checkedPhrase(count int) string {
	return fmt.Sprintf("The file is good, and has %s. Nothing was stored.", tasksPhrase(count))
}

// reportLoad prints what was stored, and how to go on if that is not all.
func (a *app) reportLoad(cmd *cobra.Command, r taskfile.Result, warnings int, err error) error {
	if err != nil && r.Settled+r.Unsettled == 0 {
		return err
	}
	summary := fmt.Sprintf("Stored %d of %s; %d refused as duplicates.", r.Stored, tasksPhrase(r.Tasks), r.Duplicates)
	if warnings > 0 {
		summary += fmt.Sprintf(" The file has %s.", english.Plural(warnings, "warning", ""))
	}
	printErr := a.printer(cmd).Print(r, output.Row{summary})
	if err != nil && r.Settled > 0 {
		stderr.Note(cmd, "To store the rest, run the same command with --skip %d.", r.Settled)
	}
	if r.Unsettled > 0 {
		stderr.Note(cmd, "Tasks %d to %d may be stored already. Another run repeats any of those that has no ID or has finished.",
			r.Settled+1, r.Settled+r.Unsettled)
	}
	if err == nil && r.Duplicates > 0 {
		err = fmt.Errorf("%s refused: %w", tasksPhrase(r.Duplicates), delayqueue.ErrDuplicate)
	}
	return cmp.Or(err, printErr)
}
