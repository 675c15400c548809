package httpapi

import (
	"cmp"
	"maps"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/when"
)

// tracedRequest returns the request for a task that arrives now.
func tracedRequest(task taskjson.NewTask, trace field.Trace) (delayqueue.Request, error) {
	r, err := task.Request(time.Now())
	r.Headers = withTrace(r.Headers, trace)
	return r, err
}

// withTrace adds a request's trace context to a task that brings none of its own.
func withTrace(headers map[string]string, trace field.Trace) map[string]string {
	if trace.Parent == "" || headers["traceparent"] != "" {
		return headers
	}
	traced := map[string]string{"traceparent": trace.Parent}
	if trace.State != "" {
		traced["tracestate"] = trace.State
	}
	maps.Copy(traced, headers)
	return traced
}

func filterOf(f field.Filter) (delayqueue.Filter, error) {
	now := time.Now()
	since, sinceErr := taskjson.ReadTime("since", f.Since, now, when.TimeOrAgo)
	until, untilErr := taskjson.ReadTime("until", f.Until, now, when.TimeOrAgo)
	filter := delayqueue.Filter{
		State: delayqueue.State(f.State), Kind: f.Kind, IDPrefix: f.IDPrefix, Group: f.Group, Priority: f.Priority.Pointer(), Since: since, Until: until,
		Error: f.Error,
	}
	return filter, cmp.Or(sinceErr, untilErr)
}
