package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/errorpattern"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

const (
	// maxCountedErrors bounds the memory of [Queue.Errors], and maxListedErrors its answer.
	maxCountedErrors = 10_000
	maxListedErrors  = 500
	// noMessage stands for an error that is empty, or is no longer in the task's history.
	noMessage = "(no message)"
)

// ErrorsOptions select the tasks for [Queue.Errors].
type ErrorsOptions struct {
	// Filter may have no state, [StateDead], [StateScheduled] or [StateReady].
	Filter
	// MaxTasks, if set, is the most tasks to read. The dead ones are read first.
	MaxTasks int
	// OnProgress is called for each task that is read, with about how many there are in all.
	OnProgress func(read, total int)
}

// ErrorCounts is the result of [Queue.Errors].
type ErrorCounts struct {
	// Errors lists up to 500 errors, starting with the most frequent.
	Errors []ErrorCount `json:"errors" nullable:"false"`
	// Others is the number of failed tasks that are in none of those.
	Others int `json:"others"`
	// Partial says that counting stopped at [ErrorsOptions.MaxTasks], so that there may be more.
	Partial bool `json:"partial"`
}

// ErrorCount counts the tasks of one kind whose last errors are alike.
type ErrorCount struct {
	_ [0]func() // not comparable, so that it can gain any field

	Kind string `json:"kind"`
	// Pattern is the main line of the errors, with a "*" for each word that has a digit, each UUID
	// and each email address. As a [Filter.Error] it selects the tasks.
	Pattern string `json:"pattern"`
	// Dead tasks have failed for good. Retrying ones wait for another attempt.
	Dead     int `json:"dead"`
	Retrying int `json:"retrying"`
	// First and Last are the earliest and the latest time of these errors.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// ExampleID is the task that failed last, and Example is its error.
	ExampleID string `json:"example_id"`
	Example   string `json:"example"`
}

func (c ErrorCount) total() int { return c.Dead + c.Retrying }

// Errors counts the dead and the retrying tasks by their kind and their last error.
//
// It reads each dead task, and each waiting one to learn whether it has failed. To read only dead tasks,
// set the filter's state. The counts are not one snapshot.
func (q *Queue) Errors(ctx context.Context, options ErrorsOptions) (ErrorCounts, error) {
	counts, err := q.countErrors(ctx, options)
	return counts, fail("count errors", "", err)
}

func (q *Queue) countErrors(ctx context.Context, o ErrorsOptions) (ErrorCounts, error) {
	if err := cmp.Or(o.validate(), limit.NotNegative("the most tasks to read", o.MaxTasks)); err != nil {
		return ErrorCounts{}, err
	}
	selections, err := q.whereFailuresAre(o.Filter)
	if err != nil {
		return ErrorCounts{}, err
	}
	total, err := q.countKeys(ctx, selections)
	if err != nil {
		return ErrorCounts{}, err
	}
	counter, read := errorCounter{counts: make(map[errorKey]*ErrorCount)}, 0
	for _, selection := range selections {
		// A dead task's last attempt is its last failure.
		selection.Parallel, selection.Summary = true, selection.Folder == q.ledger.Keys.Dead.Folder
		for row, err := range q.ledger.Scan(ctx, selection) {
			if err != nil {
				return ErrorCounts{}, err
			}
			if read++; o.MaxTasks > 0 && read > o.MaxTasks {
				return counter.result(true), nil
			}
			row.Payload = nil // which need not be copied
			if t := q.task(row.Snapshot); o.matches(t) {
				counter.add(t)
			}
			if o.OnProgress != nil {
				if err := callback.Call("OnProgress", func() { o.OnProgress(min(read, total), total) }); err != nil {
					return ErrorCounts{}, err
				}
			}
		}
	}
	return counter.result(false), nil
}

// whereFailuresAre returns the keys that lead to each dead or retrying task that matches f.
func (q *Queue) whereFailuresAre(f Filter) ([]ledger.Selection, error) {
	switch f.State {
	case StateDead, StateScheduled, StateReady:
		return []ledger.Selection{q.selection(f, "")}, nil
	case "":
		f.State = StateDead
		dead := q.selection(f, "")
		f.State = StateReady
		waiting := q.selection(f, "")
		waiting.FiredOnly = false
		return []ledger.Selection{dead, waiting}, nil
	}
	return nil, fmt.Errorf("%w: errors are counted for dead, scheduled and ready tasks, not for %s ones", ErrInvalid, f.State)
}

func (q *Queue) countKeys(ctx context.Context, selections []ledger.Selection) (int, error) {
	ranges := make([]backend.Range, len(selections))
	for i, s := range selections {
		ranges[i] = s.Range
	}
	total, err := chunk.Total(ctx, q.ledger.Store, ranges...)
	return int(total), err
}

// errorCounter adds up failed tasks.
type errorCounter struct {
	counts map[errorKey]*ErrorCount
	others int
}

type errorKey struct{ kind, pattern string }

func (e *errorCounter) add(t *Task) {
	if t.State != StateDead && !t.isRetrying() {
		return
	}
	last, _ := t.lastFailure()
	key := errorKey{t.Kind, errorpattern.Of(last.Error)}
	c := e.counts[key]
	switch {
	case c == nil && len(e.counts) >= maxCountedErrors:
		e.others++
		return
	case c == nil:
		c = &ErrorCount{Kind: key.kind, Pattern: key.pattern, First: last.Ended}
		e.counts[key] = c
	case last.Ended.Before(c.First):
		c.First = last.Ended
	}
	if !last.Ended.Before(c.Last) {
		c.Last, c.ExampleID, c.Example = last.Ended, t.ID, last.Error
	}
	if t.State == StateDead {
		c.Dead++
	} else {
		c.Retrying++
	}
}

func (e *errorCounter) result(partial bool) ErrorCounts {
	mostFirst := slices.SortedFunc(maps.Values(e.counts), func(a, b *ErrorCount) int {
		return cmp.Or(cmp.Compare(b.total(), a.total()), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pattern, b.Pattern))
	})
	result := ErrorCounts{Errors: []ErrorCount{}, Others: e.others, Partial: partial}
	for i, c := range mostFirst {
		if i < maxListedErrors {
			result.Errors = append(result.Errors, *c)
		} else {
			result.Others += c.total()
		}
	}
	return result
}

// lastFailure returns the latest attempt that failed, was lost or had expired, and whether the
// task has failed at all. Its Error is never empty.
func (t *Task) lastFailure() (Attempt, bool) {
	for _, a := range slices.Backward(t.History) {
		if a.Outcome == OutcomeFailed || a.Outcome == OutcomeLost || a.Outcome == OutcomeExpired {
			a.Error = cmp.Or(strings.TrimSpace(a.Error), noMessage)
			return a, true
		}
	}
	return Attempt{Error: noMessage}, t.State == StateDead || t.isRetrying()
}

// isRetrying reports whether the task waits, and has used an attempt.
func (t *Task) isRetrying() bool {
	return (t.State == StateScheduled || t.State == StateReady) && t.Attempt > 0
}

// failedWith reports whether the task's last error, or the pattern of that, contains a text.
func (t *Task) failedWith(text string) bool {
	last, failed := t.lastFailure()
	return failed && (strings.Contains(last.Error, text) || strings.Contains(errorpattern.Of(last.Error), text))
}
