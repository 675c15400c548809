// Package tracing joins a task's attempts to the OpenTelemetry trace that enqueued
// it. The trace travels in the task's headers, as W3C's traceparent and tracestate.
package tracing

import (
	"context"
	"maps"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/delayq/delayq/delayqueue"
)

const (
	scope     = "github.com/delayq/delayq/delayqueue/tracing"
	system    = "delayq"
	operation = "process"
)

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
//
// It follows OpenTelemetry's conventions for messaging. A failed attempt has the
// attribute error.type, as [semconv.ErrorType] gives it or "panic", and the first
// 1,024 bytes of the error's text. A snooze is no failure.
func Middleware(provider trace.TracerProvider) delayqueue.Middleware {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	tracer := provider.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))
	return func(next delayqueue.Handler) delayqueue.Handler {
		return delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) (err error) {
			ctx, span := tracer.Start(ctx, operation+" "+task.Queue, spanOptions(task)...)
			err = panicError{} // unless the handler returns
			defer func() {
				recordFailure(span, err)
				span.End()
			}()
			return next.Handle(ctx, task)
		})
	}
}

func spanOptions(task *delayqueue.Task) []trace.SpanStartOption {
	options := []trace.SpanStartOption{trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		semconv.MessagingSystemNameKey.String(system),
		attribute.String("messaging.system", system), // its name before v1.45, which users' queries may have
		semconv.MessagingOperationName(operation),
		semconv.MessagingOperationTypeProcess,
		semconv.MessagingDestinationName(task.Queue),
		semconv.MessagingMessageID(task.ID),
		semconv.MessagingClientID(task.Consumer),
		attribute.String("delayq.kind", task.Kind),
		attribute.Int("delayq.attempt", task.Attempt),
		attribute.Float64("delayq.lateness_seconds", task.Started.Sub(task.Due).Seconds()),
	)}
	if task.Group != "" {
		options = append(options, trace.WithAttributes(attribute.String("delayq.group", task.Group)))
	}
	if task.Priority != 0 {
		options = append(options, trace.WithAttributes(attribute.Int("delayq.priority", task.Priority)))
	}
	enqueuer := trace.LinkFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier(task.Headers)))
	if enqueuer.SpanContext.IsValid() {
		options = append(options, trace.WithLinks(enqueuer))
	}
	return options
}
