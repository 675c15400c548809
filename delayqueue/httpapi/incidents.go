package httpapi

import (
	"context"
	"errors"
	"log/slog"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
)

func (h *Handler) addIncidentRoutes() {
	add(h, operation{route: "GET /errors", id: "countErrors", right: RightRead, summary: "Count the dead and retrying tasks by kind and error"}, countErrors)
	add(h, operation{route: "POST /undo", id: "undo", right: RightAdmin, summary: "Take back a bulk cancel or shift"}, undo)
}

func countErrors(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Filter
	MaxTasks int `query:"max_tasks" default:"200000" minimum:"1" maximum:"1000000" doc:"The most tasks to read, the dead ones first. If there are more, the answer is partial"`
},
) (*reply[delayqueue.ErrorCounts], error) {
	filter, err := filterOf(in.Filter)
	if err != nil {
		return nil, err
	}
	return replyWith(q.Errors(ctx, delayqueue.ErrorsOptions{Filter: filter, MaxTasks: in.MaxTasks}))
}

type undoRequest struct {
	Undo   string `json:"undo" doc:"The token of the bulk call"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only count"`
}

// UnmarshalJSON refuses a null, which would end a dry run.
func (u *undoRequest) UnmarshalJSON(body []byte) error {
	type plain undoRequest
	return unmarshalWithoutNulls(body, (*plain)(u))
}

// maxLeftTasks is how many of the tasks that an undo did not restore its answer names.
const maxLeftTasks = 1000

type undoResult struct {
	delayqueue.UndoResult
	Left []leftTask `json:"left" nullable:"false" doc:"The first 1,000 tasks that were not restored"`
}

type leftTask struct {
	ID      string                 `json:"id"`
	Outcome delayqueue.UndoOutcome `json:"outcome" enum:"gone,started,changed,cancelled_again,cancelled_before,damaged"`
}

func undo(ctx context.Context, q *delayqueue.Queue, in *struct{ Body undoRequest }) (*reply[undoResult], error) {
	left := []leftTask{}
	result, err := q.Undo(ctx, in.Body.Undo, delayqueue.UndoOptions{DryRun: in.Body.DryRun, OnTask: func(id string, outcome delayqueue.UndoOutcome) {
		if outcome != delayqueue.UndoRestored && len(left) < maxLeftTasks {
			left = append(left, leftTask{id, outcome})
		}
	}})
	if !errors.Is(err, delayqueue.ErrInvalid) { // and so the text is a token of this queue
		addToAudit(ctx, slog.String("undo", in.Body.Undo), slog.Bool("dry_run", in.Body.DryRun), slog.Int("changed", result.Restored))
	}
	return replyWith(undoResult{result, left}, err)
}
