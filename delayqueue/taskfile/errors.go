package taskfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// maxProblems is how many bad lines are reported before the check gives up.
const maxProblems = 20

// LineError is what is wrong with the task that starts on a line.
type LineError struct {
	Line int
	Err  error
}

// Error names the line and the cause.
func (e *LineError) Error() string {
	return fmt.Sprintf("line %d: %s", e.Line, limit.Reason(e.Err))
}

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// ColumnsError means that the header of a CSV or TSV file cannot be used: for example, it has an unknown
// column, or lacks one that [Options.Columns] names. It is the cause of a [LineError]. Use its fields to
// help the user choose the columns.
type ColumnsError struct {
	// Columns has the names in the header. FirstRow has the cells of the next row, if there is one.
	Columns, FirstRow []string
	cause             error
}

// Error names the cause, and up to 50 columns.
func (e *ColumnsError) Error() string {
	return fmt.Sprintf("%v; the file's columns are %.40q", e.cause, e.Columns[:min(len(e.Columns), 50)])
}

// InvalidError is what is wrong with a file. It matches [delayqueue.ErrInvalid].
type InvalidError struct {
	// Lines has up to 20 problems, in order.
	Lines []*LineError
	// More says that there are others.
	More bool
}

// Error gives each problem on a line of its own.
func (e *InvalidError) Error() string { return fmt.Sprint(errors.Join(e.Unwrap()[1:]...)) }

// Unwrap returns [delayqueue.ErrInvalid] and each problem.
func (e *InvalidError) Unwrap() []error {
	causes := []error{delayqueue.ErrInvalid}
	for _, line := range e.Lines {
		causes = append(causes, line)
	}
	return causes
}

// add keeps a problem, and reports whether there was room for it.
func (e *InvalidError) add(problem *LineError) bool {
	if len(e.Lines) == maxProblems {
		e.More = true
		return false
	}
	e.Lines = append(e.Lines, problem)
	slices.SortStableFunc(e.Lines, func(a, b *LineError) int { return a.Line - b.Line })
	return true
}
