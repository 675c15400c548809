package delayqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
)

const (
	// A batch of copies is stored once it has this many tasks, or [chunk.Bytes] of
	// payloads and headers.
	rerunBatchTasks = 4 * parallel.MaxWrites
	// rerunMemory is how many runs are remembered. Past that the store still
	// refuses a second copy, and the run is reported again.
	rerunMemory = 1 << 18
)

// RerunOptions say which tasks to run again, and where.
type RerunOptions struct {
	// Events selects the tasks by their events. With no Types it takes the tasks
	// that ran to their end, done or dead, and not the waiting or cancelled.
	Events ReplayOptions
	// Target is the queue for the copies. The default is the same queue.
	Target *Queue
	// DryRun reports what would happen, and writes nothing.
	DryRun bool
}

// RerunOutcome says what [Queue.Rerun] did about a task.
type RerunOutcome string

// The outcomes of a rerun.
const (
	// RerunEnqueued means that a copy was enqueued, or in a dry run would be.
	RerunEnqueued RerunOutcome = "enqueued"
	// RerunExists means that an earlier rerun has made the copy.
	RerunExists RerunOutcome = "exists"
	// RerunPartial means that the event lacks the record to copy.
	RerunPartial RerunOutcome = "partial"
	// RerunIsCopy means that the task is itself a copy, and is not copied again.
	RerunIsCopy RerunOutcome = "is_copy"
)

// RerunResult is what became of one selected task.
type RerunResult struct {
	// ID is the original's, and Revision that of its first selected event.
	ID       string       `json:"id"`
	Revision int64        `json:"revision"`
	Outcome  RerunOutcome `json:"outcome"`
	// CopyID is the copy's ID, if there is one: the original's, shortened if need
	// be, then "~replay-" and a digest.
	CopyID string `json:"copy_id,omitempty"`
}

// Rerun enqueues a copy, due now, of each task that has a selected event, and
// yields a result for each. A copy has the kind, payload, headers, attempt limit
// and timeout of the original. An ID that was enqueued twice is two tasks.
//
// A copy's ID follows from the original, so repeating a rerun enqueues nothing
// twice for as long as the target retains the copies. That also makes it safe to
// repeat after an error, which is the last thing that it yields. Copies are
// stored in batches, so more may be stored than were yielded if the loop is left.
func (q *Queue) Rerun(ctx context.Context, options RerunOptions) iter.Seq2[RerunResult, error] {
	if len(options.Events.Types) == 0 {
		options.Events.Types = []EventType{EventDone, EventDead}
	}
	return func(yield func(RerunResult, error) bool) {
		r := rerun{target: cmp.Or(options.Target, q), dryRun: options.DryRun, yield: yield, seen: make(map[runDigest]bool)}
		if err := r.run(ctx, q.Replay(ctx, options.Events)); err != nil && !errors.Is(err, errLoopLeft) {
			yield(RerunResult{}, err)
		}
	}
}

// runDigest names one task, among all that have had its ID in any queue.
type runDigest [10]byte

var copyIDPattern = regexp.MustCompile(`^~replay-[0-9a-f]{20}$`)

func digestOf(e Event) runDigest {
	sum := sha256.Sum256([]byte(e.Task.Queue + "\n" + e.Task.ID + "\n" + e.run))
	return runDigest(sum[:len(runDigest{})])
}

func copyID(id string, digest runDigest) string {
	suffix := fmt.Sprintf("~replay-%x", digest)
	return strings.ToValidUTF8(id[:min(len(id), limit.MaxText-len(suffix))], "") + suffix
}

func isCopyID(id string) bool {
	i := strings.LastIndexByte(id, '~')
	return i >= 0 && copyIDPattern.MatchString(id[i:])
}

// rerun is one loop over [Queue.Rerun].
type rerun struct {
	target *Queue
	dryRun bool
	yield  func(RerunResult, error) bool
	seen   map[runDigest]bool

	// The batch: a result for each task, and a request for each that has a CopyID.
	results  []RerunResult
	requests []Request
	bytes    int
}

func (r *rerun) run(ctx context.Context, events iter.Seq2[Event, error]) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		if r.add(event); len(r.results) >= rerunBatchTasks || r.bytes >= chunk.Bytes {
			if err := r.flush(ctx); err != nil {
				return err
			}
		}
	}
	return r.flush(ctx)
}

func (r *rerun) add(e Event) {
	digest, t := digestOf(e), e.Task
	if r.seen[digest] {
		return
	}
	if len(r.seen) >= rerunMemory {
		clear(r.seen)
	}
	r.seen[digest] = true
	result := RerunResult{ID: t.ID, Revision: e.Revision}
	switch {
	case isCopyID(t.ID):
		result.Outcome = RerunIsCopy
	case e.run == "": // the record is compacted or damaged
		result.Outcome = RerunPartial
	default:
		result.Outcome, result.CopyID = RerunEnqueued, copyID(t.ID, digest)
		r.bytes += limit.Memory(t.Payload, t.Headers)
		r.requests = append(r.requests, Request{
			ID: result.CopyID, Kind: t.Kind, Payload: t.Payload, Headers: t.Headers, Group: t.Group, Priority: t.Priority,
			MaxAttempts: t.MaxAttempts, Timeout: t.Timeout, IfExists: RefuseAny,
		})
	}
	r.results = append(r.results, result)
}

// flush stores the batch, and yields every result that is known before it fails.
func (r *rerun) flush(ctx context.Context) error {
	stored, failure := r.store(ctx)
	if failure != nil {
		return failure
	}
	for _, result := range r.results {
		var err error
		if result.CopyID != "" {
			err, stored = stored[0].Err, stored[1:]
		}
		if errors.Is(err, ErrDuplicate) {
			result.Outcome, err = RerunExists, nil
		}
		if failure = cmp.Or(failure, err); err == nil && !r.yield(result, nil) {
			return errLoopLeft
		}
	}
	r.results, r.requests, r.bytes = nil, nil, 0
	return failure
}

// store enqueues the requests or, in a dry run, finds which would be refused.
func (r *rerun) store(ctx context.Context) ([]EnqueueResult, error) {
	if !r.dryRun {
		return r.target.EnqueueBatch(ctx, r.requests), nil
	}
	ids := make([]string, len(r.requests))
	for i, request := range r.requests {
		ids[i] = request.ID
	}
	var results []EnqueueResult
	// A copy is as large as its original, so the batch's limit also bounds these reads.
	for part := range slices.Chunk(ids, ledger.MaxRead) {
		tasks, _, err := r.target.ledger.Read(ctx, part...)
		if err != nil {
			return nil, fail("rerun", "", err)
		}
		for _, t := range tasks {
			var result EnqueueResult
			if t.Exists() {
				result.Err = ErrDuplicate
			}
			results = append(results, result)
		}
	}
	return results, nil
}
