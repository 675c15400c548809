package httpapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
)

type access struct {
	Name     string   `json:"name,omitempty" doc:"The token's name in the logs. Absent if the server has no tokens"`
	Queues   []string `json:"queues" nullable:"false" doc:"Each is a queue's name, or a prefix that ends in *"`
	Rights   []Right  `json:"rights" nullable:"false" doc:"What the token may do on those queues. With admin it has all the others"`
	ReadOnly bool     `json:"read_only" doc:"The token's only right is read"`
}

func (h *Handler) addAccessRoute() {
	addGlobal(h, operation{route: "GET /v1/access", id: "getAccess", right: anyToken, scope: ownQueues, summary: "Say what the caller's token allows"}, getAccess)
}

func getAccess(ctx context.Context, _ *struct{}) (*reply[access], error) {
	c := callerOf(ctx)
	return replyWith(access{Name: c.name, Queues: c.queues, Rights: c.rights, ReadOnly: c.readOnly()}, nil)
}

// describeNeed says in words what an operation asks of a token.
func (o operation) describeNeed() string {
	if o.right == anyToken {
		return "Any token may call it."
	}
	where := map[scope]string{oneQueue: "on the queue", allQueues: "on all queues", ownQueues: "and sees only its own queues"}
	return fmt.Sprintf("A token needs the right %q %s.", o.right, where[o.scope])
}

func (o operation) needOf(request huma.Context) need {
	return need{right: o.right, scope: o.scope, queue: request.Param("queue")}
}

// authorize comes before anything that opens a queue or reads a body.
func (o operation) authorize(ctx huma.Context, next func(huma.Context)) {
	if refusal := callerOf(ctx.Context()).check(o.needOf(ctx)); refusal != nil {
		writeProblem(ctx, refusal)
		return
	}
	next(ctx)
}

// whileAllowed returns the context for a stream or a long poll. It also ends when the handler is
// closed, and when the request's token no longer allows it. [revocation] tells the two apart.
func (h *Handler) whileAllowed(ctx context.Context) (context.Context, context.CancelFunc) {
	c := callerOf(ctx)
	if c.set == nil {
		return h.whileOpen(ctx)
	}
	allowed, end := context.WithCancelCause(ctx)
	forget := c.set.track(&openRequest{token: c.digest, need: transferOf(ctx).need, end: end})
	open, stop := h.whileOpen(allowed)
	return open, func() {
		forget()
		stop()
		end(nil)
	}
}

// revocation returns the refusal that ended a context from [Handler.whileAllowed], if one did.
func revocation(ctx context.Context) error {
	if refusal, ok := errors.AsType[*problem](context.Cause(ctx)); ok {
		return refusal
	}
	return nil
}

// replyWithStored answers a change with a task that the caller did not send. Only a caller
// with the right to read gets the task's data.
func replyWithStored(ctx context.Context, task *delayqueue.Task, err error) (*taskReply, error) {
	if err == nil && !callerOf(ctx).has(RightRead) {
		dropData(task)
		task.Headers, task.History = nil, nil
	}
	return replyWith(task, err)
}
