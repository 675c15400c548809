package taskfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// A chunk ends at either limit. It is many commits long, so that little time goes
// in waiting for the last of them.
const (
	chunkTasks = 4096
	chunkBytes = 8 << 20
)

// EnqueueOptions are the settings of [File.Enqueue].
type EnqueueOptions struct {
	// Skip passes over that many tasks at the start; see [Result].
	Skip int
	// OnProgress, if set, is told how many tasks have been dealt with so far.
	OnProgress func(done, total int)
}

// Result counts what became of a file's tasks.
type Result struct {
	// Tasks is how many the file has.
	Tasks  int `json:"tasks"`
	Stored int `json:"stored"`
	// Duplicates were refused with [delayqueue.ErrDuplicate].
	Duplicates int `json:"duplicates"`
	// Settled is how many tasks, from the first on, were stored, refused as
	// duplicates or skipped. After an error, go on with it as Skip.
	Settled int `json:"settled"`
	// Unsettled is how many after those were sent and may be stored.
	Unsettled int `json:"unsettled,omitempty"`
}

// Enqueue stores the tasks, and counts duplicates without failing. It is not
// atomic, and the result holds even with an error.
//
// When ctx ends it first finishes the few thousand tasks that are under way, so
// only a failure of the store leaves any unsettled.
func (f *File) Enqueue(ctx context.Context, q *delayqueue.Queue, options EnqueueOptions) (Result, error) {
	if options.Skip < 0 || options.Skip > f.count {
		return Result{}, fmt.Errorf("%w: cannot skip %d of %d tasks", delayqueue.ErrInvalid, options.Skip, f.count)
	}
	result := Result{Tasks: f.count, Settled: options.Skip}
	err := f.eachChunk(options.Skip, func(chunk []delayqueue.Request) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := result.add(q.EnqueueBatch(context.WithoutCancel(ctx), chunk))
		if err == nil && options.OnProgress != nil {
			options.OnProgress(result.Settled, result.Tasks)
		}
		return err
	})
	if err == nil && result.Settled != f.count {
		err = fmt.Errorf("the file changed after it was checked: it has %d tasks, and had %d", result.Settled, f.count)
	}
	return result, err
}

// eachChunk gives store the requests after the first skip. A chunk is good until store returns.
func (f *File) eachChunk(skip int, store func([]delayqueue.Request) error) error {
	var chunk []delayqueue.Request
	size := 0
	for entry, err := range f.Entries() {
		if err != nil {
			return fmt.Errorf("read the file again: %w", err)
		}
		if skip--; skip >= 0 {
			continue
		}
		chunk, size = append(chunk, f.request(entry)), size+limit.Memory(entry.Request.Payload, entry.Request.Headers)
		if len(chunk) == chunkTasks || size >= chunkBytes {
			if err := store(chunk); err != nil {
				return err
			}
			chunk, size = chunk[:0], 0
		}
	}
	if len(chunk) == 0 {
		return nil
	}
	return store(chunk)
}

// add counts a chunk's outcomes, and returns the first failure.
func (r *Result) add(outcomes []delayqueue.EnqueueResult) (failure error) {
	start := r.Settled
	for i, outcome := range outcomes {
		switch {
		case outcome.Err == nil:
			r.Stored++
		case errors.Is(outcome.Err, delayqueue.ErrDuplicate):
			r.Duplicates++
		default:
			failure = cmp.Or(failure, outcome.Err)
		}
		if failure == nil {
			r.Settled++
		} else if outcome.Err == nil || errors.Is(outcome.Err, delayqueue.ErrOutcomeUnknown) {
			r.Unsettled = start + i + 1 - r.Settled
		}
	}
	return failure
}
