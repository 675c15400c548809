package httpapi

import (
	"context"
	"log/slog"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
)

func (h *Handler) addGroupRoutes() {
	add(h, operation{route: "GET /groups/rules", id: "listGroupRules", right: RightRead, summary: "List the rules and pauses of groups, in order of pattern"}, listGroupRules)
	add(h, operation{route: "PUT /groups/rules", id: "setGroup", right: RightAdmin, summary: "Set the limits of each group that matches a pattern"}, setGroup)
	add(h, operation{route: "DELETE /groups/rules", id: "deleteGroup", right: RightAdmin, summary: "Remove a pattern's rule and pause, and leave the tasks"}, onPattern((*delayqueue.Queue).DeleteGroup))
	add(h, operation{route: "POST /groups/pause", id: "pauseGroup", right: RightAdmin, summary: "Stop tasks from starting in the groups that match a pattern"}, onPattern((*delayqueue.Queue).PauseGroup))
	add(h, operation{route: "POST /groups/resume", id: "resumeGroup", right: RightAdmin, summary: "End the pause of a pattern"}, onPattern((*delayqueue.Queue).ResumeGroup))
	add(h, operation{route: "GET /groups/stats", id: "groupStats", right: RightRead, summary: "Say which groups are behind, and which limit holds each"}, getGroupStats)
}

type groupRules struct {
	Rules []delayqueue.GroupRuleInfo `json:"rules" nullable:"false"`
}

func listGroupRules(ctx context.Context, q *delayqueue.Queue, _ *struct{}) (*reply[groupRules], error) {
	rules, err := q.GroupRules(ctx)
	return replyWith(groupRules{rules}, err)
}

type groupLimits struct {
	Concurrency int     `json:"concurrency,omitempty" doc:"The most attempts that a group has at work, up to a million; no limit by default"`
	Rate        float64 `json:"rate,omitempty" doc:"The most attempts that a group starts in a second, such as 50 or 0.5; no limit by default"`
	Ordered     bool    `json:"ordered,omitempty" doc:"Run a group's tasks one at a time, in due order. The concurrency cannot then be above 1"`
}

func setGroup(ctx context.Context, q *delayqueue.Queue, in *struct {
	field.Rule
	Body groupLimits
},
) (*noReply, error) {
	limits := in.Body
	addToAudit(ctx, slog.Int("concurrency", limits.Concurrency), slog.Float64("rate", limits.Rate), slog.Bool("ordered", limits.Ordered))
	return nil, q.SetGroup(ctx, delayqueue.GroupRule{Pattern: in.Pattern, Concurrency: limits.Concurrency, Rate: limits.Rate, Ordered: limits.Ordered})
}

func onPattern(change func(*delayqueue.Queue, context.Context, string) error) func(context.Context, *delayqueue.Queue, *field.Rule) (*noReply, error) {
	return func(ctx context.Context, q *delayqueue.Queue, in *field.Rule) (*noReply, error) {
		return nil, change(q, ctx, in.Pattern)
	}
}

type groupStats struct {
	Groups  []delayqueue.GroupInfo `json:"groups" nullable:"false" doc:"Those with tasks due or running, from the one that is furthest behind"`
	Partial bool                   `json:"partial" doc:"Other groups may have tasks due or running too"`
}

func getGroupStats(ctx context.Context, q *delayqueue.Queue, in *struct {
	Pattern string `query:"pattern" doc:"A group's name, or a prefix that ends in *; all groups by default"`
	Limit   int    `query:"limit" doc:"The most groups to describe: 20 by default, and 100 at most"`
},
) (*reply[groupStats], error) {
	stats, err := q.GroupStats(ctx, delayqueue.GroupStatsOptions{Pattern: in.Pattern, Limit: in.Limit})
	return replyWith(groupStats{append([]delayqueue.GroupInfo{}, stats.Groups...), stats.Partial}, err)
}
