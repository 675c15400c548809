package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestTheLogCutsAHugeErrorShort(t *testing.T) {
	huge := errors.New("it begins here" + strings.Repeat("x", 9<<20))
	for name, handle := range map[string]delayqueue.HandlerFunc{
		"error": func(context.Context, *delayqueue.Task) error { return huge },
		"snooze": func(context.Context, *delayqueue.Task) error {
			return fmt.Errorf("%w: %w", huge, delayqueue.Snooze(time.Hour))
		},
		"panic": func(context.Context, *delayqueue.Task) error { panic(huge) },
	} {
		onFakeTime(t, func(w *world) {
			log := w.consumeWithLog(delayqueue.ConsumeOptions{}, handle)
			w.enqueue(delayqueue.Request{MaxAttempts: 3})
			time.Sleep(time.Minute)
			if text := log.String(); len(text) > 64<<10 || !strings.Contains(text, "it begins here") {
				w.Errorf("%s: the log has %d bytes, want only the start of the error", name, len(text))
			}
		})
	}
}

func TestAPanicInOnStatusIsLoggedAndTheConsumerGoesOn(t *testing.T) {
	onFakeTime(t, func(w *world) {
		log := w.consumeWithLog(delayqueue.ConsumeOptions{OnStatus: func(delayqueue.ConsumerStatus) { panic("boom") }}, succeed)
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
		if text := log.String(); !strings.Contains(text, "OnStatus panicked") || !strings.Contains(text, "boom") || !strings.Contains(text, "callback_test.go") {
			w.Errorf("the log lacks the panic or its stack:\n%s", text)
		}
	})
}

// These callbacks run on goroutines of the library's, where no caller could recover.
func TestAPanicInACallbackOfBulkOrImportFailsTheCall(t *testing.T) {
	onFakeTime(t, func(w *world) {
		wantPanic := func(err error, callback string) {
			w.Helper()
			if err == nil || !strings.Contains(err.Error(), callback+" panicked: boom") {
				w.Errorf("got %v, want the panic of %s", err, callback)
			}
		}
		w.enqueue(delayqueue.Request{ID: "a", Delay: time.Hour})
		var file bytes.Buffer
		_, err := w.q.Export(w.ctx, &file, delayqueue.ExportOptions{})
		w.check(err)

		result, err := w.q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{All: true, OnTask: func(*delayqueue.Task) { panic("boom") }})
		wantPanic(err, "OnTask")
		equal(w, "the number changed", result.Changed, 1)

		_, err = w.q.Import(w.ctx, bytes.NewReader(file.Bytes()), delayqueue.ImportOptions{OnProgress: func(int, int) { panic("boom") }})
		wantPanic(err, "OnProgress")

		w.enqueue(delayqueue.Request{ID: "a", Kind: "other", Delay: time.Hour})
		_, err = w.q.Import(w.ctx, &file, delayqueue.ImportOptions{OnRefused: func(string) { panic("boom") }})
		wantPanic(err, "OnRefused")
	})
}
