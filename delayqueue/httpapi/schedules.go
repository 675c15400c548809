package httpapi

import (
	"context"
	"net/http"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addScheduleRoutes() {
	add(h, operation{route: "GET /schedules", id: "listSchedules", right: RightRead, summary: "List a page of schedules, in order of name"}, listSchedules)
	add(h, operation{route: "PUT /schedules/{name}", id: "putSchedule", right: RightAdmin, summary: "Create or change a schedule"}, putSchedule)
	add(h, operation{route: "GET /schedules/{name}", id: "getSchedule", right: RightRead, summary: "Read a schedule, with its newest task"}, getSchedule)
	add(h, operation{route: "DELETE /schedules/{name}", id: "deleteSchedule", right: RightAdmin, summary: "Remove a schedule, and leave its tasks"}, onSchedule((*delayqueue.Queue).DeleteSchedule))
	add(h, operation{route: "POST /schedules/{name}/pause", id: "pauseSchedule", right: RightAdmin, summary: "Stop a schedule's ticks"}, onSchedule((*delayqueue.Queue).PauseSchedule))
	add(h, operation{route: "POST /schedules/{name}/resume", id: "resumeSchedule", right: RightAdmin, summary: "Go on from the next tick"}, onSchedule((*delayqueue.Queue).ResumeSchedule))
	add(h, operation{route: "POST /schedules/{name}/run", id: "runSchedule", right: RightAdmin, summary: "Make a task now", status: http.StatusCreated}, runSchedule)
	add(h, operation{route: "PUT /schedule-sets/{name}", id: "applySchedules", right: RightAdmin, summary: "Make the schedules of a set match a list", maxBody: maxBatchBytes}, applySchedules)
}

type scheduleName struct {
	Name string `path:"name"`
}

type scheduleReply = reply[*delayqueue.ScheduleInfo]

func putSchedule(ctx context.Context, q *delayqueue.Queue, in *struct {
	Name string `path:"name"`
	Body taskjson.NewSchedule
},
) (*scheduleReply, error) {
	addToAudit(ctx, optional("expr", in.Body.Expr), optional("zone", in.Body.Zone))
	s, err := in.Body.Schedule(in.Name)
	if err == nil {
		err = q.PutSchedule(ctx, s)
	}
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
