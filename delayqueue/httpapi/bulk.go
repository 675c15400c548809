package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

type bulkRequest struct {
	Action delayqueue.Action `json:"action" enum:"cancel,abort,retry,purge,shift"`
	field.Filter
	All        bool   `json:"all,omitempty" doc:"Needed if there is no filter"`
	DryRun     bool   `json:"dry_run,omitempty" doc:"Only count"`
	IfRevision int64  `json:"if_revision,omitempty" minimum:"1" doc:"The revision from a dry run. Tasks that have changed since then are left alone"`
	By         string `json:"by,omitempty" example:"-30m" doc:"For a shift: later by this duration, or earlier if it is negative"`
	Over       string `json:"over,omitempty" example:"10m" doc:"For a retry: spread the tasks evenly over this duration"`
	Undo       string `json:"undo,omitempty" pattern:"^[a-z2-7]{16}\\." patternDescription:"an undo token" doc:"The token from a dry run, or from an interrupted call that this one continues. The default is a new one"`
}

type bulkResult struct {
	delayqueue.BulkResult
	Revision int64  `json:"revision,omitempty" doc:"Only from a dry run. Send it as if_revision to change only the tasks that were counted"`
	Undo     string `json:"undo,omitempty" doc:"Of a cancel, an abort or a shift: the token for /undo. Send that of a dry run with the real call, so that it is known even if the answer is lost"`
}

// UnmarshalJSON refuses a null, which would widen the selection or end a dry run.
func (b *bulkRequest) UnmarshalJSON(body []byte) error {
	type plain bulkRequest
	return unmarshalWithoutNulls(body, (*plain)(b))
}

func (b *bulkRequest) options() (delayqueue.BulkOptions, error) {
	filter, filterErr := filterOf(b.Filter)
	by, byErr := taskjson.ReadSignedDuration("by", b.By)
	over, overErr := taskjson.ReadDuration("over", b.Over)
	options := delayqueue.BulkOptions{Filter: filter, All: b.All, DryRun: b.DryRun, IfRevision: b.IfRevision, By: by, Over: over, Undo: b.Undo}
	return options, cmp.Or(filterErr, byErr, overErr)
}

// details are what the audit log says of the request. The text of an error may quote a payload,
// so the log only says that there is one.
func (b *bulkRequest) details(undo string) []slog.Attr {
	details := []slog.Attr{
		slog.String("action", string(b.Action)), slog.Bool("dry_run", b.DryRun), optional("undo", undo), optional("by", b.By), optional("over", b.Over),
		optional("state", b.State), optional("kind", b.Kind), optional("id_prefix", b.IDPrefix), optional("group", b.Group),
		optional("since", b.Since), optional("until", b.Until),
	}
	if priority := b.Priority.Pointer(); priority != nil {
		details = append(details, slog.Int("priority", *priority))
	}
	if b.Error != "" {
		details = append(details, slog.Bool("by_error", true))
	}
	return details
}

func bulk(ctx context.Context, q *delayqueue.Queue, in *struct{ Body bulkRequest }) (*reply[bulkResult], error) {
	options, err := in.Body.options()
	if err != nil {
		return nil, err
	}
	if options.Undo == "" && in.Body.Action.CanBeUndone() {
		options.Undo = q.NewUndoToken()
	}
	result := bulkResult{Undo: options.Undo}
	addToAudit(ctx, in.Body.details(options.Undo)...)
	if !options.DryRun {
		auditStart(ctx)
	} else {
		// It is read first, so a task that has not changed since then is sure to be counted.
		now, err := q.Revision(ctx)
		if err != nil {
			return nil, err
		}
		result.Revision = min(now, cmp.Or(options.IfRevision, now))
	}
	result.BulkResult, err = q.Bulk(ctx, in.Body.Action, options)
	addToAudit(ctx, slog.Int("changed", result.Changed))
	if err != nil && !options.DryRun && !errors.Is(err, delayqueue.ErrInvalid) {
		p := problemOf(err)
		p.Undo = options.Undo
		return nil, p
	}
	return replyWith(result, err)
}
