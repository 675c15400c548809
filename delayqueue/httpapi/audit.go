package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
)

// auditLine collects what the audit log says of one request.
type auditLine struct {
	logger   *slog.Logger
	request  huma.Context
	response recorder
	details  []slog.Attr
}

type auditKey struct{}

// addToAudit adds attributes to the audit line of a request, if it has one. They must hold no
// payload or credential. Call it only from the request's own goroutine.
func addToAudit(ctx context.Context, details ...slog.Attr) {
	if line, ok := ctx.Value(auditKey{}).(*auditLine); ok {
		line.details = append(line.details, details...)
	}
}

// auditStart logs a request's audit line now too, for a change that may be cut short by a crash.
func auditStart(ctx context.Context) {
	if line, ok := ctx.Value(auditKey{}).(*auditLine); ok {
		line.log(slog.String("outcome", "started"))
	}
}

// audit logs who asked for a change, and how that ended. It comes before authorize, so that a
// refused request has a line too.
func audit(logger *slog.Logger) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		line := &auditLine{logger: logger, request: ctx, response: recorder{ResponseWriter: w}}
		defer line.logEnd()
		next(humago.NewContext(ctx.Operation(), r.WithContext(context.WithValue(r.Context(), auditKey{}, line)), &line.response))
		line.response.returned = true
	}
}

func (l *auditLine) logEnd() {
	status, outcome := l.response.finalStatus(), "ok"
	if status >= http.StatusBadRequest {
		outcome = cmp.Or(l.response.code, "internal")
	}
	l.log(slog.String("outcome", outcome), slog.Int("status", status))
}

func (l *auditLine) log(outcome ...slog.Attr) {
	request := l.request
	subject := []slog.Attr{
		optional("token_name", callerOf(request.Context()).name),
		slog.String("operation", request.Operation().OperationID),
		optional("queue", request.Param("queue")),
		optional("task_id", field.Task{InPath: request.Param("id"), InQuery: request.Query("exact_id")}.ID()),
		optional("name", request.Param("name")),
		optional("pattern", request.Query("pattern")),
	}
	attributes := append(slices.Concat(subject, l.details, outcome), slog.String("remote", request.RemoteAddr()))
	l.logger.LogAttrs(request.Context(), slog.LevelInfo, "audit", attributes...)
}
