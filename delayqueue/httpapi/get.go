package httpapi

import (
	"context"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

type getRequest struct {
	field.Task
	Wait string `query:"wait" example:"20s" doc:"Answer once the task is done, dead or cancelled, or else after this long with the task as it is. 1m at most"`
}

func (h *Handler) getTask(ctx context.Context, q *delayqueue.Queue, in *getRequest) (*taskReply, error) {
	wait, err := taskjson.ReadDuration("wait", in.Wait)
	switch {
	case err != nil:
		return nil, err
	case wait > limit.MaxPoll:
		return nil, taskjson.Invalid("wait", fmt.Errorf("it is %v, and the limit is %v; ask again after each answer", wait, limit.MaxPoll))
	case wait > 0:
		noteLongLived(ctx)
		open, stop := h.whileAllowed(ctx) // a server that stops just ends the wait
		defer stop()
		waiting, cancel := context.WithTimeout(open, wait)
		defer cancel()
		task, err := q.Wait(waiting, in.ID())
		if refusal := revocation(open); refusal != nil {
			return nil, refusal
		}
		if err == nil || waiting.Err() == nil {
			return replyWith(task, err)
		}
	}
	return replyWith(q.Get(ctx, in.ID()))
}
