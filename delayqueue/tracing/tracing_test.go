package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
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

// attempt runs one task, and returns its span and the task as it is stored afterwards.
func attempt(t *testing.T, handle func() error) (sdktrace.ReadOnlySpan, *delayqueue.Task) {
	t.Helper()
	store, spans := memory.New(), tracetest.NewSpanRecorder()
	defer store.Close()
	q, _ := delayqueue.New(store, "orders", delayqueue.Options{})
	defer q.Close()
	if _, err := q.Enqueue(t.Context(), delayqueue.Request{ID: "close-42", MaxAttempts: 1}); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	traced := tracing.Middleware(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	handler := traced(delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
		stop() // the consumer still finishes this attempt
		return handle()
	}))
	if err := q.Consume(ctx, handler, delayqueue.ConsumeOptions{}); err != nil {
		t.Fatal(err)
	}
	task, err := q.Get(t.Context(), "close-42")
	if err != nil || len(spans.Ended()) != 1 {
		t.Fatalf("got %v, and %d spans", err, len(spans.Ended()))
	}
	return spans.Ended()[0], task
}

func valueOf(attributes []attribute.KeyValue, key attribute.Key) string {
	set := attribute.NewSet(attributes...)
	value, _ := set.Value(key)
	return value.AsString()
}

func TestASpanFollowsTheMessagingConventions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		span, task := attempt(t, func() error { return nil })
		for key, want := range map[attribute.Key]string{
			"messaging.system.name":      "delayq",
			"messaging.system":           "delayq",
			"messaging.operation.name":   "process",
			"messaging.operation.type":   "process",
			"messaging.destination.name": "orders",
			"messaging.message.id":       "close-42",
			"messaging.client.id":        task.History[0].Consumer,
			"error.type":                 "",
		} {
			if got := valueOf(span.Attributes(), key); got != want {
				t.Errorf("%s is %q, want %q", key, got, want)
			}
		}
		if schema := span.InstrumentationScope().SchemaURL; span.SpanKind() != trace.SpanKindConsumer || schema != "https://opentelemetry.io/schemas/1.45.0" {
			t.Errorf("the span's kind is %v, and its schema %q", span.SpanKind(), schema)
		}
	})
}

func TestAFailedAttemptHasTheTypeOfItsCause(t *testing.T) {
	cause := fmt.Errorf("load: %w", &fs.PathError{Op: "open", Path: "order", Err: fs.ErrNotExist})
	for name, c := range map[string]struct {
		handle func() error
		want   string
	}{
		"wrapped":       {func() error { return cause }, "*fs.PathError"},
		"permanent":     {func() error { return delayqueue.Permanent(cause) }, "*fs.PathError"},
		"with no cause": {func() error { return delayqueue.RetryAfter(time.Hour, nil) }, "_OTHER"},
		"panic":         {func() error { panic("oops") }, "panic"},
		"snooze":        {func() error { return delayqueue.Snooze(time.Hour) }, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			span, _ := attempt(t, c.handle)
			if got := valueOf(span.Attributes(), "error.type"); got != c.want {
				t.Errorf("%s: error.type is %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestASpanHasAsMuchOfAnErrorAsTheHistory(t *testing.T) {
	for _, text := range []string{strings.Repeat("€", 3<<20), "not UTF-8: \xff"} {
		synctest.Test(t, func(t *testing.T) {
			span, task := attempt(t, func() error { return errors.New(text) })
			if len(span.Events()) != 1 {
				t.Fatalf("the span has %d events, want one", len(span.Events()))
			}
			for _, got := range []string{span.Status().Description, valueOf(span.Events()[0].Attributes, "exception.message")} {
				if want := task.History[0].Error; got != want {
					t.Errorf("the span has %d bytes, %.20q, want %d bytes, %.20q", len(got), got, len(want), want)
				}
			}
		})
	}
}

func TestASpanHasTheGroupAndPriorityIfTheTaskDoes(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	traced := tracing.Middleware(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	handler := traced(delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error { return nil }))
	if err := errors.Join(handler.Handle(t.Context(), &delayqueue.Task{Group: "租户/7", Priority: -3}), handler.Handle(t.Context(), new(delayqueue.Task))); err != nil {
		t.Fatal(err)
	}
	with, without := attribute.NewSet(spans.Ended()[0].Attributes()...), attribute.NewSet(spans.Ended()[1].Attributes()...)
	group, _ := with.Value("delayq.group")
	priority, _ := with.Value("delayq.priority")
	if group.AsString() != "租户/7" || priority.AsInt64() != -3 {
		t.Errorf("the attributes are %v", with.ToSlice())
	}
	if without.HasValue("delayq.group") || without.HasValue("delayq.priority") {
		t.Errorf("a task with neither has the attributes %v", without.ToSlice())
	}
}
