package schedulefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// maxProblems is how many problems are reported before the check gives up.
const maxProblems = 50

// ErrNoZone means that a schedule needs a zone, and that neither the file nor [Options.Zone] gives one.
var ErrNoZone = errors.New("the expression restricts the hour or the day, so it needs a time zone")

// LineError is what is wrong with one line of a file.
type LineError struct {
	// Line counts from 1. It is 0 for a problem of the whole file.
	Line int
	// Name is the schedule's name, if the file gives one.
	Name string
	Err  error
}

// Error names the line, the schedule and the cause.
func (e *LineError) Error() string {
	text := limit.Reason(e.Err)
	if e.Name != "" {
		text = fmt.Sprintf("schedule %.80q: %s", e.Name, text)
	}
	if e.Line == 0 {
		return text
	}
	return fmt.Sprintf("line %d: %s", e.Line, text)
}

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// InvalidError is what is wrong with a file. It matches [delayqueue.ErrInvalid].
type InvalidError struct {
	// Lines has up to 50 problems, in the order of the file. After an error in the syntax
	// of YAML or JSON, the rest of the file is not checked.
	Lines []*LineError
	// More says that the file has more problems than those.
	More bool
}

// Error gives each problem on a line of its own.
func (e *InvalidError) Error() string {
	var lines []string
	for _, problem := range e.Lines {
		lines = append(lines, problem.Error())
	}
	if e.More {
		lines = append(lines, "and more")
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns [delayqueue.ErrInvalid] and each problem.
func (e *InvalidError) Unwrap() []error {
	causes := []error{delayqueue.ErrInvalid}
	for _, problem := range e.Lines {
		causes = append(causes, problem)
	}
	return causes
}

// add keeps a problem, if there is room. One that was found inside a value keeps its own line.
func (e *InvalidError) add(problem *LineError) {
	if inner, ok := errors.AsType[*LineError](problem.Err); ok {
		problem.Line, problem.Err = inner.Line, inner.Err
	}
	if len(e.Lines) == maxProblems {
		e.More = true
		return
	}
	e.Lines = append(e.Lines, problem)
	slices.SortStableFunc(e.Lines, func(a, b *LineError) int { return cmp.Compare(a.Line, b.Line) })
}

func invalidAt(line int, err error) error {
	return &InvalidError{Lines: []*LineError{{Line: line, Err: err}}}
}

// errorAt returns an error that knows its line.
func errorAt(line int, format string, args ...any) error {
	return &LineError{Line: line, Err: fmt.Errorf(format, args...)}
}
