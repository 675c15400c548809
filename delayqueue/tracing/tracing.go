// Package tracing joins a task's attempts to the OpenTelemetry trace that enqueued
// it. The trace travels in the task's headers, as W3C's traceparent and tracestate.
package tracing

import (
	"context"
	"errors"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

const scope = "github.com/delayq/delayq/delayqueue/tracing"

// Inject returns a request with the span of ctx in its headers, if there is one. It
// leaves the map that it was given alone.
func Inject(ctx context.Context, r delayqueue.Request) delayqueue.Request {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return r
	}
	headers := propagation.MapCarrier{}
	maps.Copy(headers, r.Headers)
	delete(headers, "tracestate") // it belongs to the trace that is being replaced
	propagation.TraceContext{}.Inject(ctx, headers)
	r.Headers = headers
	return r
}

// Middleware runs each attempt in a span, from the global provider if given none.
//
// The span starts a trace of its own, with a link to the enqueuer's. As a child it
// would make that trace last as long as the delay.
func Middleware(provider trace.TracerProvider) delayqueue.Middleware {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	tracer := provider.Tracer(scope)
	return func(next delayqueue.Handler) delayqueue.Handler {
		return delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) (err error) {
			ctx, span := tracer.Start(ctx, "process "+task.Queue, spanOptions(task)...)
			err = errPanicked // unless the handler returns
			defer func() {
				if err != nil && state.ResultOf(err).Outcome != layout.OutcomeSnoozed {
					span.RecordError(err)
					span.SetStatus(codes.Error, err.Error())
				}
				span.End()
			}()
			return next.Handle(ctx, task)
		})
	}
}

var errPanicked = errors.New("the handler panicked")

func spanOptions(task *delayqueue.Task) []trace.SpanStartOption {
	options := []trace.SpanStartOption{trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("messaging.system", "delayq"),
		attribute.String("messaging.operation.type", "process"),
		attribute.String("messaging.destination.name", task.Queue),
		attribute.String("messaging.message.id", task.ID),
		attribute.String("delayq.kind", task.Kind),
		attribute.Int("delayq.attempt", task.Attempt),
		attribute.Float64("delayq.lateness_seconds", task.Started.Sub(task.Due).Seconds()),
	)}
	enqueuer := trace.LinkFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier(task.Headers)))
	if enqueuer.SpanContext.IsValid() {
		options = append(options, trace.WithLinks(enqueuer))
	}
	return options
}
