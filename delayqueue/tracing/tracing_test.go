package tracing_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/tracing"
)

func TestEachAttemptLinksToTheEnqueuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, spans := memory.New(), tracetest.NewSpanRecorder()
		defer store.Close()
		q, _ := delayqueue.New(store, "orders", delayqueue.Options{})
		defer q.Close()
		provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

		ctx, checkout := provider.Tracer("shop").Start(t.Context(), "checkout")
		headers := map[string]string{"tenant": "acme"}
		if _, err := q.Enqueue(ctx, tracing.Inject(ctx, delayqueue.Request{Delay: time.Hour, Headers: headers})); err != nil || len(headers) != 1 {
			t.Fatalf("got %v, and the caller's headers are %v", err, headers)
		}
		handler := delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
			if !trace.SpanFromContext(ctx).IsRecording() || task.Headers["tenant"] != "acme" {
				t.Errorf("the handler has no span, or lost a header: %v", task.Headers)
			}
			if len(task.History) == 0 {
				panic("oops")
			}
			return []error{errors.New("no stock"), delayqueue.Snooze(time.Minute), nil}[len(task.History)-1]
		})
		if err := q.Consume(t.Context(), tracing.Middleware(provider)(handler), delayqueue.ConsumeOptions{Count: 1}); err != nil {
			t.Fatal(err)
		}

		want := []codes.Code{codes.Error, codes.Error, codes.Unset, codes.Unset}
		if len(spans.Ended()) != len(want) {
			t.Fatalf("got %d spans, want %d", len(spans.Ended()), len(want))
		}
		for i, span := range spans.Ended() {
			links := span.Links()
			if len(links) != 1 || links[0].SpanContext.SpanID() != checkout.SpanContext().SpanID() || span.Status().Code != want[i] || span.Name() != "process orders" {
				t.Errorf("span %d is %q with the links %v and the status %v", i, span.Name(), links, span.Status())
			}
		}
	})
}
