package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue/httpapi/internal/field"
)

// auditLine collects what the audit log says of one request.
type auditLine struct {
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

// audit logs who asked for a change, and how that ended. It comes before authorize, so that a
// refused request has a line too.
func audit(logger *slog.Logger) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		line := &auditLine{response: recorder{ResponseWriter: w}}
		defer func() { logger.LogAttrs(r.Context(), slog.LevelInfo, "audit", line.attributes(ctx)...) }()
		next(humago.NewContext(ctx.Operation(), r.WithContext(context.WithValue(r.Context(), auditKey{}, line)), &line.response))
		line.response.returned = true
	}
}

func (l *auditLine) attributes(request huma.Context) []slog.Attr {
	status, outcome := l.response.finalStatus(), "ok"
	if status >= http.StatusBadRequest {
		outcome = cmp.Or(l.response.code, "internal")
	}
	attributes := []slog.Attr{
		optional("token_name", callerOf(request.Context()).name),
		slog.String("operation", request.Operation().OperationID),
		optional("queue", request.Param("queue")),
		optional("task_id", field.Task{InPath: request.Param("id"), InQuery: request.Query("exact_id")}.ID()),
		optional("name", request.Param("name")),
		optional("pattern", request.Query("pattern")),
	}
	return append(append(attributes, l.details...),
		slog.String("outcome", outcome), slog.Int("status", status), slog.String("remote", request.RemoteAddr()))
}
