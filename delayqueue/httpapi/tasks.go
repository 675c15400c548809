package httpapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addTaskRoutes() {
	add(h, operation{route: "POST /tasks", id: "enqueue", right: RightEnqueue, summary: "Enqueue a task", status: http.StatusCreated}, enqueue)
	add(h, operation{route: "POST /tasks/batch", id: "enqueueBatch", right: RightEnqueue, summary: "Enqueue many tasks, each with its own result", maxBody: maxBatchBytes}, enqueueBatch)
	add(h, operation{route: "GET /tasks", id: "listTasks", right: RightRead, summary: "List a page of tasks"}, listTasks)
	add(h, operation{route: "GET /count", id: "countTasks", right: RightRead, summary: "Count the tasks that match a filter"}, countTasks)
	add(h, operation{route: "GET /tasks/{id}", id: "getTask", right: RightRead, summary: "Read a task, with its attempts and the reason that it waits, or wait for its end"}, h.getTask)
	add(h, operation{route: "PATCH /tasks/{id}", id: "reschedule", right: RightEnqueue, audited: true, summary: "Move a waiting task to another time"}, reschedule)
	add(h, operation{route: "DELETE /tasks/{id}", id: "cancel", right: RightEnqueue, audited: true, summary: "Cancel a task"}, cancel)
	add(h, operation{route: "POST /tasks/{id}/retry", id: "retry", right: RightEnqueue, audited: true, summary: "Run a finished task again"}, retryTask)
	add(h, operation{route: "POST /tasks/{id}/purge", id: "purge", right: RightAdmin, summary: "Remove a finished task"}, purge)
	add(h, operation{route: "POST /bulk", id: "bulk", right: RightAdmin, summary: "Cancel, abort, shift, retry or purge the tasks that match a filter"}, bulk)
}

// taskActions are those of a queue, with or without a condition.
type taskActions interface {
	Enqueue(context.Context, delayqueue.Request) (*delayqueue.Task, error)
	Reschedule(ctx context.Context, id string, at time.Time) (*delayqueue.Task, error)
	Cancel(ctx context.Context, id string) error
	Abort(ctx context.Context, id string) error
	Retry(ctx context.Context, id string) (*delayqueue.Task, error)
	Purge(ctx context.Context, id string) error
}

func actionsOf(q *delayqueue.Queue, condition field.Condition) taskActions {
	if condition.IfRevision == 0 {
		return q
	}
	return q.IfRevision(condition.IfRevision)
}

// taskAction is a request that only names a task to change.
type taskAction struct {
	field.Task
	field.Condition
}

type taskReply = reply[*delayqueue.Task]

type createdTask struct {
	Location string `header:"Location" doc:"The task's URL, relative to this request's"`
	Body     *delayqueue.Task
}

func enqueue(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Trace
	field.Condition
	Body taskjson.NewTask
},
) (*createdTask, error) {
	request, err := tracedRequest(in.Body, in.Trace)
	if err != nil {
		return nil, err
	}
	task, err := actionsOf(q, in.Condition).Enqueue(ctx, request)
	if err != nil {
		return nil, err
	}
	return &createdTask{Location: "tasks/" + pathOf(task.ID), Body: task}, nil
}

type taskPage delayqueue.TaskPage

func (p taskPage) writeJSON(w io.Writer) error { return writeList(w, "tasks", p.Tasks, "next", p.Next) }

func listTasks(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Filter
	Limit     int    `query:"limit" doc:"100 by default, and 1,000 at most. A page may have fewer, or none, and still have a next"`
	After     string `query:"after" doc:"The next of the page before"`
	NoPayload bool   `query:"no_payload" doc:"Send each task with an empty payload, and no checkpoint or result"`
	WaitsFor  bool   `query:"waits_for" doc:"Give the reason and waits_for of each ready task that has a group. The limit is then 100 at most"`
},
) (*reply[taskPage], error) {
	filter, err := filterOf(in.Filter)
	if err != nil {
		return nil, err
	}
	page, err := q.List(ctx, delayqueue.ListOptions{Filter: filter, Limit: in.Limit, After: in.After, LimitWork: true, WaitsFor: in.WaitsFor})
	if in.NoPayload {
		for _, task := range page.Tasks {
			dropData(task)
		}
	}
	return replyWith(taskPage(page), err)
}

// dropData leaves out what can make a task large.
func dropData(task *delayqueue.Task) { task.Payload, task.Checkpoint, task.Result = nil, nil, nil }

func countTasks(ctx context.Context, q *delayqueue.Queue, in *field.Filter) (*reply[delayqueue.TaskCount], error) {
	filter, err := filterOf(*in)
	if err != nil {
		return nil, err
	}
	return replyWith(q.Count(ctx, filter))
}

func reschedule(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Task
	field.Condition
	Body taskjson.Timing
},
) (*taskReply, error) {
	due, err := in.Body.DueTime(time.Now())
	if err != nil {
		return nil, err
	}
	if due.IsZero() {
		return nil, taskjson.Invalid("body", errors.New("give delay or due"))
	}
	addToAudit(ctx, slog.Time("due", due.UTC()))
	task, err := actionsOf(q, in.Condition).Reschedule(ctx, in.ID(), due)
	return replyWithStored(ctx, task, err)
}

func cancel(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Task
	field.Condition
	Force bool `query:"force" doc:"Also stop an attempt that is running"`
},
) (*noReply, error) {
	if in.Force {
		addToAudit(ctx, slog.Bool("force", true))
		return nil, actionsOf(q, in.Condition).Abort(ctx, in.ID())
	}
	return nil, actionsOf(q, in.Condition).Cancel(ctx, in.ID())
}

func retryTask(ctx context.Context, q *delayqueue.Queue, in *taskAction) (*taskReply, error) {
	task, err := actionsOf(q, in.Condition).Retry(ctx, in.ID())
	return replyWithStored(ctx, task, err)
}

func purge(ctx context.Context, q *delayqueue.Queue, in *taskAction) (*noReply, error) {
	return nil, actionsOf(q, in.Condition).Purge(ctx, in.ID())
}

// pathOf returns an ID as the end of a URL that no client will shorten.
func pathOf(id string) string {
	if strings.Trim(id, ".") == "" {
		return "-?exact_id=" + id
	}
	return url.PathEscape(id)
}

var loneSlash = regexp.MustCompile(`^(` + queuesPath + `/[^/]+/tasks/)%2[fF](/[a-z]+)?$`)

// withRoutableID moves the ID "/" to the query, since the mux takes it for the end
// of the path.
func withRoutableID(r *http.Request) *http.Request {
	parts := loneSlash.FindStringSubmatch(r.URL.RawPath)
	if parts == nil {
		return r
	}
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = parts[1]+"-"+parts[2], ""
	r.URL.RawQuery += "&exact_id=%2F"
	return r
}
