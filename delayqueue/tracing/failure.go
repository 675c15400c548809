package tracing

import (
	"errors"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// recordFailure marks the span if the handler's error fails the attempt. It does not
// use [trace.Span.RecordError], which would keep the whole text.
func recordFailure(span trace.Span, err error) {
	result := state.ResultOf(err)
	if result.Outcome != layout.OutcomeFailed {
		return
	}
	if verdict, ok := errors.AsType[*state.VerdictError](err); ok {
		err = verdict.Err // the type that Permanent and RetryAfter add is no cause
	}
	errorType, text := semconv.ErrorType(err), state.Shorten(result.Error)
	span.SetAttributes(errorType)
	span.SetStatus(codes.Error, text)
	span.AddEvent(semconv.ExceptionEventName, trace.WithAttributes(
		semconv.ExceptionType(errorType.Value.AsString()), semconv.ExceptionMessage(text),
	))
}

// panicError stands for a handler that did not return.
type panicError struct{}

func (panicError) Error() string { return "the handler panicked" }

// ErrorType is read by [semconv.ErrorType].
func (panicError) ErrorType() string { return "panic" }
