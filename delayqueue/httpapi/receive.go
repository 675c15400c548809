package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addReceiveRoutes() {
	add(h, operation{route: "POST /receive", id: "receive", right: RightWork, summary: "Wait for tasks that are due, and claim them"}, h.receive)
	add(h, operation{route: "POST /ack", id: "ack", right: RightWork, summary: "Complete a task that was received", tooLarge: ackTooLarge}, ack)
	add(h, operation{route: "POST /nack", id: "nack", right: RightWork, summary: "Fail or put off a task that was received"}, nack)
	add(h, operation{route: "POST /extend", id: "extend", right: RightWork, summary: "Take more time for a task that was received, and store a checkpoint"}, extend)
}

type receiveRequest struct {
	Max        int    `json:"max,omitempty" doc:"The most tasks to return: 1 by default, and 100 at most"`
	Wait       string `json:"wait,omitempty" example:"20s" doc:"How long to wait for the first: not at all by default, and 1m at most"`
	Visibility string `json:"visibility,omitempty" doc:"How long there is to answer for each: 30s by default, and at most the task's timeout"`
}

type deliveries struct {
	Tasks  []delayqueue.Delivery `json:"tasks" nullable:"false"`
	Reason string                `json:"reason,omitempty" doc:"Why no task can reach this call, if that is so. It is for a person to read"`
}

func (d deliveries) writeJSON(w io.Writer) error {
	return writeList(w, "tasks", d.Tasks, "reason", d.Reason)
}

func (h *Handler) receive(ctx context.Context, q *delayqueue.Queue, in *struct{ Body *receiveRequest }) (*reply[deliveries], error) {
	ask := cmp.Or(in.Body, new(receiveRequest))
	wait, waitErr := taskjson.ReadDuration("wait", ask.Wait)
	visibility, visibilityErr := taskjson.ReadDuration("visibility", ask.Visibility)
	if err := cmp.Or(waitErr, visibilityErr); err != nil {
		return nil, err
	}
	transferOf(ctx).share.shrink(0) // a long poll keeps nothing of its body, however that was padded
	if wait > 0 {
		noteLongLived(ctx)
	}
	ctx, cancel := h.whileAllowed(ctx)
	defer cancel()
	var answer deliveries
	received, err := q.Receive(ctx, delayqueue.ReceiveOptions{
		Max: ask.Max, Wait: wait, Visibility: visibility, OnBlocked: func(reason string) { answer.Reason = reason },
	})
	if refusal := revocation(ctx); refusal != nil {
		return nil, refusal
	}
	if err != nil && ctx.Err() == nil { // a server that stops just ends the wait
		return nil, err
	}
	answer.Tasks = append([]delayqueue.Delivery{}, received...)
	return replyWith(answer, nil)
}

type ackRequest struct {
	Receipt      string          `json:"receipt"`
	Result       json.RawMessage `json:"result,omitempty" doc:"Stored with the success, in the same way as a payload. Up to 64 KiB"`
	ResultBase64 []byte          `json:"result_base64,omitempty" doc:"In place of result, for any bytes"`
}

func ack(ctx context.Context, q *delayqueue.Queue, in *struct{ Body ackRequest }) (*noReply, error) {
	result, err := taskjson.ReadBytes("result", in.Body.Result, in.Body.ResultBase64)
	if err != nil {
		return nil, err
	}
	return nil, q.AckWithResult(ctx, in.Body.Receipt, result)
}

// ackTooLarge treats a huge ack like any other whose result is too long, so that the work does not
// run again. It can do that only if the body starts with the receipt.
func ackTooLarge(ctx context.Context, q *delayqueue.Queue, start io.Reader) error {
	decoder := json.NewDecoder(start)
	var tokens [3]json.Token
	for i := range tokens {
		tokens[i], _ = decoder.Token()
	}
	if receipt, ok := tokens[2].(string); ok && tokens[0] == json.Delim('{') && tokens[1] == "receipt" {
		return q.AckWithResult(ctx, receipt, make([]byte, delayqueue.MaxResult+1))
	}
	return nil
}

type nackRequest struct {
	Receipt   string `json:"receipt"`
	Error     string `json:"error,omitempty" doc:"What went wrong, for the task's history"`
	Delay     string `json:"delay,omitempty" doc:"When to try again, in place of the backoff"`
	Snooze    bool   `json:"snooze,omitempty" doc:"Use no attempt up. It needs a delay"`
	Permanent bool   `json:"permanent,omitempty" doc:"Make the task dead at once"`
}

func nack(ctx context.Context, q *delayqueue.Queue, in *struct{ Body nackRequest }) (*noReply, error) {
	n := in.Body
	delay, err := taskjson.ReadDuration("delay", n.Delay)
	cause := errors.New(cmp.Or(n.Error, "the receiver gave no reason"))
	switch {
	case err != nil:
		return nil, err
	case n.Permanent && (n.Snooze || n.Delay != ""):
		return nil, taskjson.Invalid("permanent", errors.New("a dead task is not tried again, so leave out delay and snooze"))
	case n.Snooze && n.Delay == "":
		return nil, taskjson.Invalid("snooze", errors.New("give a delay too"))
	case n.Permanent:
		cause = delayqueue.Permanent(cause)
	case n.Snooze && n.Error != "":
		cause = fmt.Errorf("%w: %s", delayqueue.Snooze(delay), n.Error)
	case n.Snooze:
		cause = delayqueue.Snooze(delay)
	case n.Delay != "":
		cause = delayqueue.RetryAfter(delay, cause)
	}
	return nil, q.Nack(ctx, n.Receipt, cause)
}

type extendRequest struct {
	Receipt          string          `json:"receipt"`
	Visibility       string          `json:"visibility,omitempty" doc:"The time from now: 30s by default. It never passes the task's timeout"`
	Checkpoint       json.RawMessage `json:"checkpoint,omitempty" doc:"Stored in the same way as a payload, and given to the task's next attempt. Up to 64 KiB. An empty string removes the checkpoint"`
	CheckpointBase64 []byte          `json:"checkpoint_base64,omitempty" doc:"In place of checkpoint, for any bytes"`
}

type extension struct {
	Deadline time.Time `json:"deadline"`
}

func extend(ctx context.Context, q *delayqueue.Queue, in *struct{ Body extendRequest }) (*reply[extension], error) {
	visibility, visibilityErr := taskjson.ReadDuration("visibility", in.Body.Visibility)
	checkpoint, checkpointErr := taskjson.ReadBytes("checkpoint", in.Body.Checkpoint, in.Body.CheckpointBase64)
	var answer extension
	err := cmp.Or(visibilityErr, checkpointErr)
	switch {
	case err != nil:
	case checkpoint == nil:
		answer.Deadline, err = q.Extend(ctx, in.Body.Receipt, visibility)
	default:
		answer.Deadline, err = q.ExtendWithCheckpoint(ctx, in.Body.Receipt, visibility, checkpoint)
	}
	return replyWith(answer, err)
}
