package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

const (
	maxBatchBytes = 16 << 20
	// maxPartBytes bounds the tasks of a batch that are decoded at one time. Small headers take
	// many times more memory than their JSON. Most other batches are a single part.
	maxPartBytes = maxBatchBytes
)

type batch struct {
	Tasks []encodedTask `json:"tasks" maxItems:"1000" nullable:"false"`
}

// encodedTask is the JSON of a [taskjson.NewTask].
type encodedTask struct{ json.RawMessage }

func (e encodedTask) request(trace field.Trace) (delayqueue.Request, error) {
	var task taskjson.NewTask
	if err := json.Unmarshal(e.RawMessage, &task); err != nil {
		return delayqueue.Request{}, fmt.Errorf("%w: %.200s", delayqueue.ErrInvalid, err.Error())
	}
	return tracedRequest(task, trace)
}

// check returns the requests in parts of about partBytes, if all are valid. Only those of the first
// part have their payloads and headers. The others get theirs from [batch.restore].
func (b batch) check(trace field.Trace, partBytes int) ([][]delayqueue.Request, error) {
	parts, partSize := make([][]delayqueue.Request, 1), 0
	for i, task := range b.Tasks {
		request, err := task.request(trace)
		if err == nil {
			err = request.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("tasks[%d]: %w; none was enqueued", i, err)
		}
		if partSize >= partBytes {
			parts, partSize = append(parts, nil), 0
		}
		partSize += limit.Memory(request.Payload, request.Headers)
		last := len(parts) - 1
		if last == 0 {
			b.Tasks[i] = encodedTask{} // it is not needed again
		} else {
			request.Payload, request.Headers = nil, nil
		}
		parts[last] = append(parts[last], request)
	}
	return parts, nil
}

// restore decodes the payloads and headers of a part that starts at the task first. The requests
// keep their times, so that a delay does not count from the end of the part before.
func (b batch) restore(trace field.Trace, part []delayqueue.Request, first int) {
	for i := range part {
		whole, _ := b.Tasks[first+i].request(trace) // it has passed the check
		part[i].Payload, part[i].Headers = whole.Payload, whole.Headers
		b.Tasks[first+i] = encodedTask{}
	}
}

// enqueue uses the batch up. It stores nothing unless every task is valid.
func (b batch) enqueue(ctx context.Context, q *delayqueue.Queue, trace field.Trace, partBytes int) ([]batchResult, error) {
	parts, err := b.check(trace, partBytes)
	if err != nil {
		return nil, err
	}
	results := make([]batchResult, 0, len(b.Tasks))
	var outage error
	for i, part := range parts {
		if outage != nil {
			for _, request := range part {
				results = append(results, notTried(request, outage))
			}
			continue
		}
		if i > 0 {
			b.restore(trace, part, len(results))
		}
		for _, enqueued := range q.EnqueueBatch(ctx, part) {
			result := batchResult{Task: enqueued.Task}
			if enqueued.Err != nil {
				result.Error, outage = problemOf(enqueued.Err), cmp.Or(outage, retry.StoreFault(enqueued.Err))
			} else if i < len(parts)-1 { // the last part is written out at once
				result = result.compact()
			}
			results = append(results, result)
		}
		clear(part)
	}
	return results, nil
}

func notTried(request delayqueue.Request, outage error) batchResult {
	return batchResult{Error: problemOf(&delayqueue.Error{Op: "enqueue", ID: request.ID, Err: fmt.Errorf("not tried: %w", outage)})}
}

type batchResults struct {
	Results []batchResult `json:"results" nullable:"false" doc:"One for each task, in order"`
}

func (b batchResults) writeJSON(w io.Writer) error {
	items := make([]any, len(b.Results))
	for i, result := range b.Results {
		if items[i] = result; result.encoded != nil {
			items[i] = result.encoded
		}
	}
	return writeList(w, "results", items, "", "")
}

type batchResult struct {
	Task  *delayqueue.Task `json:"task,omitempty"`
	Error *problem         `json:"error,omitempty"`
	// encoded, if set, is the JSON of the whole result, in place of Task.
	encoded json.RawMessage
}

// compact returns a result with a task in the form that takes less memory. That is JSON if it has
// many small headers, but not if its payload needs many escapes.
func (r batchResult) compact() batchResult {
	text, err := json.Marshal(r)
	if err != nil || len(text) >= limit.Memory(r.Task.Payload, r.Task.Headers) {
		return r
	}
	return batchResult{encoded: text}
}

func enqueueBatch(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Trace
	Body batch
},
) (*reply[batchResults], error) {
	results, err := in.Body.enqueue(ctx, q, in.Trace, maxPartBytes)
	if err != nil {
		return nil, err
	}
	return replyWith(batchResults{results}, storeFault(results))
}

// storeFault returns one problem for a batch if the store failed every task of it.
func storeFault(results []batchResult) error {
	if len(results) == 0 {
		return nil
	}
	var whole problem
	var ids []string
	for _, result := range results {
		if result.Error == nil || !result.Error.temporary() {
			return nil
		}
		if ids = append(ids, result.Error.ID); whole.Code != "outcome_unknown" {
			whole = *result.Error
		}
	}
	whole.ID, whole.IDs = "", ids
	return &whole
}
