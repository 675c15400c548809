// Package taskfile loads new tasks from JSON Lines, a JSON array, CSV or TSV.
//
// The format is told by the content. The fields are id, kind, payload, payload_base64, headers, group,
// priority, due, delay, not_after, max_attempts, timeout and max_delay. [Open] checks a file whole, and
// [File.Enqueue] reads it again to store it, so neither holds it in memory.
package taskfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
	"github.com/delayq/delayq/delayqueue/when"
)

// Options say how to read a file. The zero value is the default.
type Options struct {
	// Defaults has the values of the fields that a task leaves out or empty. Its
	// headers are added to each task, whose own headers win. Its ID is not used.
	Defaults delayqueue.Request
	// Zone is for times without an offset, which are refused if it is nil.
	Zone *time.Location
	// DateOrder says whether the day or the month comes first in a date such as 03/04/2030. If it is
	// empty, such dates are refused.
	DateOrder when.DateOrder
	// Columns maps a task's fields to the columns of a CSV or TSV file, as in {"due": "Send At"}. An empty
	// name gives the field no column. If Columns is set, a column that fills no field is left out.
	Columns map[string]string
	// PayloadFromColumns makes each payload a JSON object of the columns that fill no field.
	// Its values are strings, with each cell's text unchanged.
	PayloadFromColumns bool
	// OnProgress, if set, is told how many tasks [Open] has checked so far.
	OnProgress func(done int)
}

// File is a file that has passed its checks. It is not safe for concurrent use.
type File struct {
	source  *textfile.Source
	options Options
	// opened is when every delay starts, so that both readings agree.
	opened   time.Time
	count    int
	warnings Warnings
}

// Open reads r to its end and checks every task. Whatever is wrong with the
// content is in an [*InvalidError].
//
// A reader that can seek must stay open and unchanged until [File.Close]. Any
// other is copied to a temporary file.
func Open(ctx context.Context, r io.Reader, options Options) (*File, error) {
	for field := range options.Columns {
		if !slices.Contains(taskFields, field) {
			return nil, fmt.Errorf("%w: map a column: %w", delayqueue.ErrInvalid, unknownField(field))
		}
	}
	source, err := textfile.Open(r)
	if err != nil {
		return nil, err
	}
	f := &File{source: source, options: options, opened: time.Now()}
	if err := f.check(ctx); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Len returns the number of tasks.
func (f *File) Len() int { return f.count }

// Close removes the temporary file, if there is one. It leaves the reader open.
func (f *File) Close() error { return f.source.Close() }

// Entries yields the tasks in order. An error means that the file has changed or
// cannot be read.
func (f *File) Entries() iter.Seq2[Entry, error] { return f.entries(func(row, Entry) {}) }

// entries also shows each good task to observe, with its row.
func (f *File) entries(observe func(row, Entry)) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		rows, err := f.rows()
		for err == nil {
			var r row
			if r, err = rows.next(); err != nil {
				break
			}
			entry, problem := f.entry(r)
			if problem = cmp.Or(r.problem, problem); problem == nil {
				observe(r, entry)
			} else {
				entry, problem = Entry{}, &LineError{r.line, problem}
			}
			if !yield(entry, problem) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Entry{}, err)
		}
	}
}

func (f *File) check(ctx context.Context) error {
	var invalid InvalidError
	var ids idSet
	defer ids.Close()
	for entry, err := range f.entries(f.checkDue) {
		if problem, ok := errors.AsType[*LineError](err); ok && ctx.Err() == nil {
			if !invalid.add(problem) {
				break
			}
			continue
		}
		if err := cmp.Or(ctx.Err(), err, ids.add(entry.Request.ID, entry.Line)); err != nil {
			return err
		}
		if f.count++; f.options.OnProgress != nil {
			f.options.OnProgress(f.count)
		}
	}
	if err := ids.repeats(invalid.add); err != nil {
		return err
	}
	if len(invalid.Lines) > 0 {
		return &invalid
	}
	return nil
}
