package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) export(q *delayqueue.Queue, options delayqueue.ExportOptions) string {
	w.Helper()
	var file strings.Builder
	_, err := q.Export(w.ctx, &file, options)
	w.check(err)
	return file.String()
}

// exportOfMany returns an export, from another queue, of tasks that are due.
func (w *world) exportOfMany(count int) string {
	w.Helper()
	source := w.openNamed(w.store, "source", delayqueue.Options{})
	requests := make([]delayqueue.Request, count)
	for i := range requests {
		requests[i] = delayqueue.Request{ID: fmt.Sprint("t", i), Payload: []byte("hello")}
	}
	for _, result := range source.EnqueueBatch(w.ctx, requests) {
		w.check(result.Err)
	}
	return w.export(source, delayqueue.ExportOptions{})
}

func TestImportRestoresWhatWasExported(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		end := func(id string, result error, event delayqueue.EventType) {
			task := w.enqueue(delayqueue.Request{ID: id, NotAfter: time.Now().Add(9 * time.Hour)})
			receive(w, deliveries).result <- result
			w.awaitOne(task, event)
		}
		end("done", nil, delayqueue.EventDone)
		end("dead", delayqueue.Permanent(errors.New("no")), delayqueue.EventDead)
		end("failed", delayqueue.RetryAfter(time.Hour, errors.New("later")), delayqueue.EventRetrying)
		w.enqueue(delayqueue.Request{ID: "waiting", Kind: "k", Payload: []byte{0, 0xff}, Headers: map[string]string{"a": "b"}, Delay: time.Hour})
		w.enqueue(delayqueue.Request{ID: "running"})
		running := receive(w, deliveries)
		defer close(running.result)

		target := w.openNamed(w.store, "target", delayqueue.Options{})
		result, err := target.Import(w.ctx, io.MultiReader(strings.NewReader(w.export(w.q, delayqueue.ExportOptions{}))), delayqueue.ImportOptions{})
		w.check(err)
		equal(w, "the result", result, delayqueue.ImportResult{Tasks: 4, Stored: 4})
		for _, id := range []string{"dead", "failed", "waiting"} {
			got, err := target.Get(w.ctx, id)
			w.check(err)
			want := w.get(id)
			got.Queue, got.Revision, got.Reason = want.Queue, want.Revision, want.Reason
			if !reflect.DeepEqual(got, want) {
				w.Errorf("got %+v, want %+v", got, want)
			}
		}
		got, err := target.Get(w.ctx, "running")
		w.check(err)
		equal(w, "the running task's attempts", got.Attempt, 0)
		equal(w, "its due time", got.Due, running.Due)
	})
}

func TestExportHasATaskThatMovesMeanwhile(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for i := range 200 {
			w.enqueue(delayqueue.Request{ID: fmt.Sprintf("t%03d", i), Delay: time.Duration(i+1) * time.Hour})
		}
		file := w.export(w.q, delayqueue.ExportOptions{OnProgress: func(done int) {
			if done == 1 {
				w.enqueue(delayqueue.Request{ID: "t199", IfExists: delayqueue.Replace})
			}
		}})
		equal(w, "the number of lines for it", strings.Count(file, `"t199"`), 1)
	})
}

func TestImportAgainRepeatsNothingThatHasRun(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks = 1000
		file, from := w.exportOfMany(tasks), w.revision()+1
		ctx, interrupt := context.WithCancel(w.ctx)
		defer interrupt()
		first, err := w.q.Import(ctx, strings.NewReader(file), delayqueue.ImportOptions{OnProgress: func(int, int) { interrupt() }})
		w.wantError(err, context.Canceled)
		w.consume(delayqueue.ConsumeOptions{}, succeed)
		w.await(from, first.Stored, delayqueue.EventDone)

		second, err := w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{})
		w.check(err)
		equal(w, "the tasks dealt with", second.Stored+second.Existing, tasks)
		w.await(from, tasks, delayqueue.EventDone)
		enqueued := 0
		for _, event := range w.history(from) {
			if event.Type == delayqueue.EventEnqueued {
				enqueued++
			}
		}
		equal(w, "the number enqueued", enqueued, tasks)
	})
}

func TestImportNamesATaskWhoseIDAnotherHolds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		file := w.exportOfMany(2)
		w.enqueue(delayqueue.Request{ID: "t1", Kind: "another"})
		var refused string
		result, err := w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{OnRefused: func(id string) { refused += id }})
		w.check(err)
		equal(w, "the result", result, delayqueue.ImportResult{Tasks: 2, Stored: 1, Refused: 1})
		equal(w, "the ID refused", refused, "t1")
	})
}

func TestImportStoresNothingOfABadFile(t *testing.T) {
	onFakeTime(t, func(w *world) {
		file := w.exportOfMany(3)
		lines := strings.SplitAfter(file, "\n")
		for want, text := range map[string]string{
			"empty":                       "",
			"cut short after line 4":      strings.Join(lines[:4], ""),
			"line 5: the line is damaged": file[:len(file)-9],
			"written with 3":              strings.Replace(file, lines[2], "", 1),
			"checksum":                    strings.Replace(file, "hello", "jello", 1),
			"line 6: there is more":       file + file,
			"not the first line":          "id,delay\n",
			"line 2: over the limit":      lines[0] + strings.Repeat("x", 5<<20),
		} {
			_, err := w.q.Import(w.ctx, strings.NewReader(text), delayqueue.ImportOptions{})
			if w.wantError(err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %q", err, want)
			}
		}
		result, err := w.q.Import(w.ctx, strings.NewReader("\uFEFF"+strings.ReplaceAll(file, "\n", "\r\n\r\n")), delayqueue.ImportOptions{})
		w.check(err)
		equal(w, "the result for a good file", result, delayqueue.ImportResult{Tasks: 3, Stored: 3})
	})
}
