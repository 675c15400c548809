package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

func (h *Handler) addSettingsRoutes() {
	h.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[delayqueue.Settings](), reflect.TypeFor[wire.Settings[delayqueue.StoredSettings]]())
	add(h, operation{route: "GET /settings", id: "getSettings", right: RightRead, summary: "Read the queue's defaults, and whether each is stored or built in"}, getSettings)
	add(h, operation{route: "PATCH /settings", id: "setDefaults", right: RightAdmin, summary: "Change the defaults that are given, and leave the others"}, setDefaults)
	add(h, operation{route: "DELETE", id: "deleteQueue", right: RightAdmin, summary: "Remove the queue for good, with all that it holds"}, deleteQueue)
}

func getSettings(ctx context.Context, q *delayqueue.Queue, _ *struct{}) (*reply[delayqueue.Settings], error) {
	return replyWith(q.Settings(ctx))
}

type defaultsChange struct {
	MaxAttempts *int    `json:"max_attempts,omitempty" minimum:"0" doc:"For a task that has none. 0 goes back to the built-in default"`
	Timeout     *string `json:"timeout,omitempty" minLength:"1" example:"5m" doc:"For a task that has none. 0s goes back to the built-in default"`
	Retention   *string `json:"retention,omitempty" minLength:"1" example:"7d" doc:"How long a done or cancelled task can still be read, 1m at least. 0s goes back to the built-in default"`
}

// UnmarshalJSON refuses null, which one caller means as "leave it" and another as "remove it".
func (c *defaultsChange) UnmarshalJSON(body []byte) error {
	type plain defaultsChange
	return unmarshalWithoutNulls(body, (*plain)(c))
}

func setDefaults(ctx context.Context, q *delayqueue.Queue, in *struct{ Body defaultsChange }) (*reply[delayqueue.Settings], error) {
	timeout, timeoutErr := optionalDuration("timeout", in.Body.Timeout)
	retention, retentionErr := optionalDuration("retention", in.Body.Retention)
	if err := cmp.Or(timeoutErr, retentionErr); err != nil {
		return nil, err
	}
	if attempts := in.Body.MaxAttempts; attempts != nil {
		addToAudit(ctx, slog.Int("max_attempts", *attempts))
	}
	if timeout != nil {
		addToAudit(ctx, slog.String("timeout", timeout.String()))
	}
	if retention != nil {
		addToAudit(ctx, slog.String("retention", retention.String()))
	}
	if err := q.SetDefaults(ctx, delayqueue.DefaultsChange{MaxAttempts: in.Body.MaxAttempts, Timeout: timeout, Retention: retention}); err != nil {
		return nil, err
	}
	return replyWith(q.Settings(ctx))
}

func optionalDuration(name string, text *string) (*time.Duration, error) {
	if text == nil {
		return nil, nil
	}
	d, err := taskjson.ReadDuration(name, *text)
	return &d, err
}

func deleteQueue(ctx context.Context, q *delayqueue.Queue, in *struct {
	DryRun  bool   `query:"dry_run" doc:"Only count what the queue holds"`
	Confirm string `query:"confirm" doc:"The queue's name. Needed unless it is a dry run"`
},
) (*reply[delayqueue.DeleteResult], error) {
	// Without this, a DELETE of the task ".." would delete its queue once a client has shortened the path.
	if !in.DryRun && in.Confirm != q.Name() {
		return nil, taskjson.Invalid("confirm", errors.New("this would delete the whole queue permanently; if you mean that, add ?confirm="+q.Name()))
	}
	if addToAudit(ctx, slog.Bool("dry_run", in.DryRun)); !in.DryRun {
		auditStart(ctx)
	}
	return replyWith(q.Delete(ctx, delayqueue.DeleteOptions{DryRun: in.DryRun}))
}
