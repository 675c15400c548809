package httpapi

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addQueueRoutes() {
	addGlobal(h, operation{route: "GET " + queuesPath, id: "listQueues", right: RightRead, scope: ownQueues, summary: "Name the queues that hold anything"}, h.listQueues())
	add(h, operation{route: "GET /stats", id: "stats", right: RightRead, summary: "Count the tasks, and list the consumers"}, stats)
	add(h, operation{route: "GET /forecast", id: "forecast", right: RightRead, summary: "Count the tasks that fall due in each step of time"}, getForecast)
	add(h, operation{route: "POST /pause", id: "pause", right: RightAdmin, summary: "Stop tasks from starting"}, pause)
	add(h, operation{route: "POST /resume", id: "resume", right: RightAdmin, summary: "End a pause"}, resume)
}

type queueNames struct {
	Queues []string `json:"queues" nullable:"false"`
}

// listQueues is [delayqueue.Queues] with one finder for all requests.
func (h *Handler) listQueues() func(context.Context, *struct{}) (*reply[queueNames], error) {
	var finder ledger.QueueFinder
	prefix, _ := limit.Prefix(h.options.Queue.Prefix) // New has checked it
	return func(ctx context.Context, _ *struct{}) (*reply[queueNames], error) {
		names, err := finder.Sorted(ctx, format.Checked(h.store, prefix), prefix)
		if err != nil {
			return nil, &delayqueue.Error{Op: "list queues", Err: err}
		}
		c, own := callerOf(ctx), []string{}
		for _, name := range names {
			if c.mayUse(name) {
				own = append(own, name)
			}
		}
		return replyWith(queueNames{own}, nil)
	}
}

func stats(ctx context.Context, q *delayqueue.Queue, _ *struct{}) (*reply[delayqueue.Stats], error) {
	return replyWith(q.Stats(ctx))
}

type forecast struct {
	From   time.Time `json:"from" doc:"The start of the first step"`
	Counts []int64   `json:"counts" nullable:"false"`
}

func getForecast(ctx context.Context, q *delayqueue.Queue, in *struct {
	Step  string `query:"step" default:"1h"`
	Steps int    `query:"steps" default:"24" doc:"96 at most"`
},
) (*reply[forecast], error) {
	step, err := taskjson.ReadDuration("step", in.Step)
	if err != nil {
		return nil, err
	}
	from := time.Now().UTC()
	counts, err := q.Forecast(ctx, step, in.Steps)
	return replyWith(forecast{from, counts}, err)
}

func pause(ctx context.Context, q *delayqueue.Queue, _ *struct{}) (*noReply, error) {
	return nil, q.Pause(ctx)
}

func resume(ctx context.Context, q *delayqueue.Queue, _ *struct{}) (*noReply, error) {
	return nil, q.Resume(ctx)
}
