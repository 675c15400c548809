package httpapi

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// RequestInfo describes a request that has been answered. It holds no body, query or header.
// Method, Route and Status have few values, so they can be the labels of a metric.
type RequestInfo struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Method is "other" if it is not a standard one.
	Method string
	// Route is the pattern that matched, such as "/v1/queues/{queue}/tasks". If no route of a [Handler]
	// matched, it is the pattern that matched in the observed [http.ServeMux], or else "other".
	Route string
	// Queue is the queue that the path names, if any. It is empty if the token was unknown.
	Queue string
	// TokenName is the [Token.Name] of the request's token. It is empty if there was no known token.
	TokenName string
	// Remote is the address of the client, or of the last proxy.
	Remote string

	// Status is the HTTP status of the response.
	Status int
	// Code is the "code" in the API's error response, such as "not_found". It is empty for a success.
	Code string
	// Bytes is the size of the response's body.
	Bytes int64
	// Duration is how long the handler took.
	Duration time.Duration
	// LongLived marks an event stream, a long poll or a backup. Leave such requests out of a
	// measure of latency.
	LongLived bool
}

// otherLabel stands for any value that a client could choose freely.
const otherLabel = "other"

// Observe wraps a handler, for an access log or for metrics. It calls report once for each request,
// after next has answered it. Put it around [Guard], so that it sees the refused requests too.
// report runs on the request's goroutine, so it must be quick and safe for concurrent use.
func Observe(next http.Handler, report func(context.Context, RequestInfo)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		seen := &observation{response: recorder{ResponseWriter: w}}
		r = r.WithContext(context.WithValue(r.Context(), observationKey{}, seen))
		defer func() { report(r.Context(), seen.finish(r, time.Since(start))) }()
		next.ServeHTTP(&seen.response, r)
		seen.response.returned = true
	})
}

// AccessLog returns a function for [Observe] that logs a line for each request, at the level Info.
func AccessLog(logger *slog.Logger) func(context.Context, RequestInfo) {
	return func(ctx context.Context, info RequestInfo) {
		logger.LogAttrs(ctx, slog.LevelInfo, "request",
			slog.String("method", info.Method), slog.String("route", info.Route), optional("queue", info.Queue),
			slog.Int("status", info.Status), optional("code", info.Code), slog.Int64("bytes", info.Bytes),
			slog.Float64("duration_ms", float64(info.Duration.Microseconds())/1000),
			optional("token_name", info.TokenName), slog.String("remote", info.Remote))
	}
}

// optional returns an attribute that is left out if it is empty. It cuts a value that is too long
// to be an ID or a name, since a client may have sent it.
func optional(key, value string) slog.Attr {
	if value == "" {
		return slog.Attr{}
	}
	return slog.String(key, value[:min(len(value), limit.MaxText)])
}

// observation collects what the guard and the routes learn of a request.
type observation struct {
	response recorder
	info     RequestInfo
}

type observationKey struct{}

func (o *observation) finish(r *http.Request, took time.Duration) RequestInfo {
	info := o.info
	info.Method, info.Remote, info.Duration = standardMethod(r.Method), r.RemoteAddr, took
	info.Status, info.Code, info.Bytes = o.response.finalStatus(), o.response.code, o.response.bytes
	// For a CONNECT that it redirects, a mux gives the request's own path as the pattern.
	if info.Route == "" && r.Method != http.MethodConnect {
		info.Route = pathOfPattern(r.Pattern)
	}
	if info.Route == "" {
		info.Route = otherLabel
	}
	return info
}

func standardMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		return method
	}
	return otherLabel
}

// pathOfPattern drops the method from a pattern of a mux.
func pathOfPattern(pattern string) string { return pattern[strings.IndexByte(pattern, ' ')+1:] }

func noteToken(ctx context.Context, name string) {
	if o, ok := ctx.Value(observationKey{}).(*observation); ok {
		o.info.TokenName = name
	}
}

// noteRoute takes a pattern of the handler's mux.
func noteRoute(ctx context.Context, pattern, queue string) {
	if o, ok := ctx.Value(observationKey{}).(*observation); ok && pattern != fallbackPattern {
		o.info.Route, o.info.Queue = pathOfPattern(pattern), queue
	}
}

func noteLongLived(ctx context.Context) {
	if o, ok := ctx.Value(observationKey{}).(*observation); ok {
		o.info.LongLived = true
	}
}
