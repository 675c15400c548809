package httpapi

import (
	"context"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
)

const maxBatchBytes = 16 << 20

type batch struct {
	Tasks []newTask `json:"tasks" maxItems:"1000" nullable:"false"`
}

type batchResults struct {
	Results []batchResult `json:"results" nullable:"false" doc:"One for each task, in order"`
}

type batchResult struct {
	Task  *delayqueue.Task `json:"task,omitempty"`
	Error *problem         `json:"error,omitempty"`
}

// enqueueBatch stores nothing unless every task is valid.
func enqueueBatch(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Trace
	Body batch
},
) (*reply[batchResults], error) {
	requests := make([]delayqueue.Request, len(in.Body.Tasks))
	for i, task := range in.Body.Tasks {
		request, err := task.request(in.Trace)
		if err == nil {
			err = request.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("tasks[%d]: %w; none was enqueued", i, err)
		}
		requests[i] = request
	}
	results := make([]batchResult, len(requests))
	for i, result := range q.EnqueueBatch(ctx, requests) {
		if results[i].Task = result.Task; result.Err != nil {
			results[i].Error = problemOf(result.Err)
		}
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
