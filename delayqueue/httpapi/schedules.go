package httpapi

import (
	"context"
	"net/http"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addScheduleRoutes() {
	add(h, operation{route: "GET /schedules", id: "listSchedules", summary: "List a page of schedules, in order of name"}, listSchedules)
	add(h, operation{route: "PUT /schedules/{name}", id: "putSchedule", summary: "Create or change a schedule"}, putSchedule)
	add(h, operation{route: "GET /schedules/{name}", id: "getSchedule", summary: "Read a schedule, with its newest task"}, getSchedule)
	add(h, operation{route: "DELETE /schedules/{name}", id: "deleteSchedule", summary: "Remove a schedule, and leave its tasks"}, onSchedule((*delayqueue.Queue).DeleteSchedule))
	add(h, operation{route: "POST /schedules/{name}/pause", id: "pauseSchedule", summary: "Stop a schedule's ticks"}, onSchedule((*delayqueue.Queue).PauseSchedule))
	add(h, operation{route: "POST /schedules/{name}/resume", id: "resumeSchedule", summary: "Go on from the next tick"}, onSchedule((*delayqueue.Queue).ResumeSchedule))
	add(h, operation{route: "POST /schedules/{name}/run", id: "runSchedule", summary: "Make a task now", status: http.StatusCreated}, runSchedule)
}

type scheduleName struct {
	Name string `path:"name"`
}

type scheduleReply = reply[*delayqueue.ScheduleInfo]

type newSchedule struct {
	Expr    string                   `json:"expr" example:"0 2 * * *" doc:"A cron expression"`
	Zone    string                   `json:"zone,omitempty" example:"Europe/Berlin" doc:"Needed if the expression restricts the hour or the day"`
	Missed  delayqueue.MissedPolicy  `json:"missed,omitempty" doc:"once, each or skip"`
	Overlap delayqueue.OverlapPolicy `json:"overlap,omitempty" doc:"skip, wait or allow"`
	taskjson.Work
	RunOnCreate bool `json:"run_on_create,omitempty" doc:"Also make a task at once, if the name is new"`
}

func putSchedule(ctx context.Context, q *delayqueue.Queue, in *struct {
	Name string `path:"name"`
	Body newSchedule
},
) (*scheduleReply, error) {
	s := in.Body
	task, err := s.Request()
	if err != nil {
		return nil, err
	}
	err = q.PutSchedule(ctx, delayqueue.Schedule{
		Name: in.Name, Expr: s.Expr, Zone: s.Zone, Task: task, Missed: s.Missed, Overlap: s.Overlap, RunOnCreate: s.RunOnCreate,
	})
	if err != nil {
		return nil, err
	}
	return replyWith(q.GetSchedule(ctx, in.Name))
}

func getSchedule(ctx context.Context, q *delayqueue.Queue, in *scheduleName) (*scheduleReply, error) {
	return replyWith(q.GetSchedule(ctx, in.Name))
}

func runSchedule(ctx context.Context, q *delayqueue.Queue, in *scheduleName) (*taskReply, error) {
	return replyWith(q.RunSchedule(ctx, in.Name))
}

func onSchedule(change func(*delayqueue.Queue, context.Context, string) error) func(context.Context, *delayqueue.Queue, *scheduleName) (*noReply, error) {
	return func(ctx context.Context, q *delayqueue.Queue, in *scheduleName) (*noReply, error) {
		return nil, change(q, ctx, in.Name)
	}
}
