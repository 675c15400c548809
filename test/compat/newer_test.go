package compat_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
	"github.com/delayq/delayq/delayqueue/lock"
)

// put returns the revision at which it wrote a key.
func put(t *testing.T, store backend.Store, key string) int64 {
	outcomes, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(key, []byte("?"), 0)}})
	check(t, err)
	return outcomes[0].Revision
}

func wantRevision(t *testing.T, store backend.Store, want int64) {
	if _, got, err := store.Get(t.Context()); err != nil || got != want {
		t.Errorf("the store went from revision %d to %d, %v", want, got, err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for format, key := range map[string]string{"v2": "/delayq/v2/q/orders/task/a", "v10": "/delayq/v10/lock/report/holder"} {
		ctx, store := patient(t), etcdtest.New(t)
		revision, q := put(t, store, key), openQueue(t, store, delayqueue.Options{})
		refusals := map[string]error{
			"enqueue":  second(q.Enqueue(ctx, delayqueue.Request{})),
			"batch":    q.EnqueueBatch(ctx, make([]delayqueue.Request, 2))[1].Err,
			"get":      second(q.Get(ctx, "a")),
			"list":     second(q.List(ctx, delayqueue.ListOptions{})),
			"stats":    second(q.Stats(ctx)),
			"pause":    q.Pause(ctx),
			"schedule": q.PutSchedule(ctx, delayqueue.Schedule{Name: "s", Expr: "@hourly"}),
			"export":   second(q.Export(ctx, io.Discard, delayqueue.ExportOptions{})),
			"consume":  q.Consume(ctx, new(delayqueue.Mux), delayqueue.ConsumeOptions{}),
			"receive":  second(q.Receive(ctx, delayqueue.ReceiveOptions{})),
			"queues":   second(delayqueue.Queues(ctx, store, delayqueue.Options{})),
			"lock":     lock.Run(ctx, store, "report", lock.Options{Wait: true}, func(context.Context, int64) error { return nil }),
			"locks":    second(lock.List(ctx, store, lock.Options{})),
			"doctor":   doctor.Check(ctx, store, doctor.Options{})[0].Err,
			"watch":    nil,
		}
		for _, err := range q.Watch(ctx, delayqueue.WatchOptions{}) {
			refusals["watch"] = err
		}
		for call, err := range refusals {
			if !errors.Is(err, delayqueue.ErrNewerFormat) || !strings.Contains(err.Error(), "format "+format) {
				t.Errorf("%s in format %s gave %v", call, format, err)
			}
		}
		wantRevision(t, store, revision)
	}
}

func TestOtherKeysNeitherAreNorHideANewerFormat(t *testing.T) {
	t.Parallel()
	others := []string{
		"/delayq/v2/v1/q/orders/task/a", "/delayq/v10/v1/q/a", "/delayq/v1x", "/delayq/v2", "/delayq/v2-old/q/a", "/delayq/v2/a",
		"/delayq/v2/meta", "/delayq/v9x", "/delayq/vendor/q/a", "/delayq2/v2/q/a", "/delayq/v1/q/other/task/a",
	}
	for key, want := range map[string]error{
		"/delayq/v3/other":            nil,
		"/delayq/v2/q/a/paused":       delayqueue.ErrNewerFormat,
		"/delayq/v2/lock/a/holder":    delayqueue.ErrNewerFormat,
		"/delayq/v20/q/orders/paused": delayqueue.ErrNewerFormat,
	} {
		store := memory.New()
		t.Cleanup(func() { check(t, store.Close()) })
		for _, key := range append(others, key) {
			put(t, store, key)
		}
		if _, err := openQueue(t, store, delayqueue.Options{}).Enqueue(t.Context(), delayqueue.Request{}); !errors.Is(err, want) {
			t.Errorf("with %s, got %v", key, err)
		}
	}
}

func TestANewerExportIsRefusedAndNothingStored(t *testing.T) {
	t.Parallel()
	store := memory.New()
	t.Cleanup(func() { check(t, store.Close()) })
	revision := put(t, store, "/other")
	newer := bytes.Replace(read(t, "testdata/v1/export.jsonl"), []byte(`"version":1`), []byte(`"version":2`), 1)
	_, err := openQueue(t, store, delayqueue.Options{}).Import(t.Context(), bytes.NewReader(newer), delayqueue.ImportOptions{})
	if !errors.Is(err, delayqueue.ErrNewerFormat) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
	wantRevision(t, store, revision)
}
