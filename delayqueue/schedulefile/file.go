// Package schedulefile reads a set of schedules from YAML, JSON or a crontab, and
// writes one as YAML.
//
// A YAML or JSON file has a list "schedules", and may have a "set" and a "version".
// Each entry has a name, an expr, and any other field that the HTTP API takes for a schedule.
//
// In a crontab, each command becomes the payload of a schedule in the dialect [cron.Vixie].
// A comment such as "# name: backup" above a command names it. Otherwise the name follows
// from the command and the set.
//
// A file is a crontab if its first line that is not blank or a comment starts with a digit,
// "*" or "@", or sets a variable, as in NAME=value.
package schedulefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// maxBytes is the size of the largest file, as UTF-8.
const maxBytes = 32 << 20

// Options say how to read a file. The zero value is the default.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Set is the name of the set, and Version is its version. If given, they replace those in the file.
	Set     string
	Version *int64
	// Zone is the time zone, such as "Europe/Berlin", of the schedules that name none. Those in
	// the dialect [cron.AWS] stay in UTC.
	Zone string
}

// File is a file of schedules that [Read] has checked. Its methods are safe for concurrent use.
type File struct {
	// Set has the schedules in the file's order. Its name is never empty.
	Set delayqueue.ScheduleSet
	// Warnings names the lines of a crontab that delayq treats differently from cron. Show them
	// to the user. Warnings about expressions are in the result of [File.Apply].
	Warnings []*LineError

	lines map[string]int // by schedule name
}

// Read reads r to its end, and makes every check that needs no store. Whatever is wrong with
// the content is in an [*InvalidError]. A file with nothing but comments is an empty list.
// A file may have up to 32 MiB.
func Read(r io.Reader, options Options) (*File, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	rd := &reader{options: options, file: File{lines: map[string]int{}}}
	rd.file.Set.Name = cmp.Or(options.Set, delayqueue.DefaultSet)
	if isCrontab(text) {
		rd.readCrontab(text)
	} else {
		rd.readDocument(text)
	}
	if options.Version != nil {
		rd.file.Set.Version = *options.Version
	}
	if len(rd.invalid.Lines) > 0 {
		return nil, &rd.invalid
	}
	return &rd.file, nil
}

// Line returns the line on which the schedule with that name starts, counted from 1, or 0 if the file
// has no such schedule. Use it to say where in the file a warning from [File.Apply] belongs.
func (f *File) Line(name string) int { return f.lines[name] }

// Apply calls [delayqueue.Queue.ApplySchedules] with the file's set. If schedules are refused,
// as when another set owns a name, the error is an [*InvalidError] with their lines.
func (f *File) Apply(ctx context.Context, q *delayqueue.Queue, options delayqueue.ApplyOptions) (delayqueue.ApplyResult, error) {
	result, err := q.ApplySchedules(ctx, f.Set, options)
	refused, ok := errors.AsType[*delayqueue.SetError](err)
	if !ok {
		return result, err
	}
	var invalid InvalidError
	for _, p := range refused.Problems {
		invalid.add(&LineError{Line: f.Line(p.Name), Name: p.Name, Err: errors.New(p.Message)})
	}
	return result, &invalid
}

func (o Options) check() error {
	head := delayqueue.ScheduleSet{Name: o.Set}
	if o.Version != nil {
		head.Version = *o.Version
	}
	return cmp.Or(head.Validate(), checkZone(o.Zone))
}

// checkZone accepts the zones that an expression can have, and no zone.
func checkZone(zone string) error {
	if _, err := cron.Parse(standInExpr, cmp.Or(zone, "UTC")); err != nil {
		return fmt.Errorf("%w: unknown time zone %.100q; use an IANA name, such as UTC or Europe/Berlin", delayqueue.ErrInvalid, zone)
	}
	return nil
}

// readText returns UTF-8 in which every line ends with "\n" alone.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.Decoded(r), maxBytes+1))
	if err != nil {
		return "", fmt.Errorf("read the schedules: %w", err)
	}
	if len(data) > maxBytes {
		return "", invalidAt(0, fmt.Errorf("the file is over the limit of %d MiB; split it into several sets", maxBytes>>20))
	}
	text, number := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), 0
	for line := range strings.Lines(text) {
		if number++; !textfile.IsText([]byte(line)) {
			return "", invalidAt(number, textfile.ErrNotText)
		}
	}
	return text, nil
}

// reader collects the schedules of one file, and its problems.
type reader struct {
	options Options
	file    File
	invalid InvalidError
}

func (r *reader) refuse(line int, name string, err error) {
	r.invalid.add(&LineError{Line: line, Name: name, Err: err})
}

func (r *reader) warn(line int, format string, args ...any) {
	r.file.Warnings = append(r.file.Warnings, &LineError{Line: line, Err: fmt.Errorf(format, args...)})
}

var errTooMany = fmt.Errorf("the file is over the limit of %d schedules; split it into several sets", delayqueue.MaxSetSchedules)
