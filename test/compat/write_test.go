package compat_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
)

var keep = flag.String("keep", "", "keep the stores that this release writes in a new `folder` under testdata")

// Stores are written as if at this time, so that their next tick has always been missed.
var written = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

// TestThisReleaseOpensItsOwnStores keeps the writing fit for the next format.
func TestThisReleaseOpensItsOwnStores(t *testing.T) {
	t.Parallel()
	folder, data := t.TempDir(), t.TempDir()
	if *keep != "" {
		folder = filepath.Join("testdata", *keep)
		check(t, os.Mkdir(folder, 0o755))
	}
	save := func(name string, content []byte) { check(t, os.WriteFile(filepath.Join(folder, name), content, 0o644)) }

	t.Run("write etcd", func(t *testing.T) {
		var export bytes.Buffer
		open := startEtcd(t, data)
		_, err := fill(t, open).Export(t.Context(), &export, delayqueue.ExportOptions{})
		check(t, err)
		save("export.jsonl", export.Bytes())
		export.Reset()
		_, err = fillTenants(t, open()).Export(t.Context(), &export, delayqueue.ExportOptions{})
		check(t, err)
		save("tenants.jsonl", export.Bytes())
		save("etcd.seen.json", marshal(t, see(t, open())))
	})
	save("etcd.zip", zipped(t, data))

	client, open := startRedis(t)
	fill(t, open)
	check(t, fillTenants(t, open()).Close())
	keys := make(dump)
	for _, key := range client.Keys(t.Context(), "*").Val() {
		keys[key] = []byte(client.Dump(t.Context(), key).Val())
	}
	save("redis.json", marshal(t, keys))
	save("redis.seen.json", marshal(t, see(t, open())))

	testRelease2(t, folder)
}

// zipped compresses only what is kept: etcd's log takes 64 MB, however little it holds.
func zipped(t *testing.T, dir string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	if *keep == "" {
		archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
	}
	check(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	return out.Bytes()
}

// fill leaves a paused queue with a task in every state, each named for it, and two
// schedules, a cursor and a lock.
func fill(t *testing.T, open opener) *delayqueue.Queue {
	ctx, began := patient(t), time.Now()
	options := delayqueue.Options{Retention: forever, Clock: func() time.Time { return written.Add(time.Since(began)) }}
	store := open()
	q := openQueue(t, store, options)
	enqueue := func(id string, at time.Time) {
		_, err := q.Enqueue(ctx, delayqueue.Request{
			ID: id, Kind: "close", Payload: payloadOf(id), Headers: headers, At: at, NotAfter: notAfter, MaxAttempts: 7, Timeout: time.Hour,
		})
		check(t, err)
	}

	enqueue("received", written)
	receiver := openQueue(t, store, options)
	_, err := receiver.Receive(ctx, delayqueue.ReceiveOptions{Wait: time.Minute, Visibility: time.Hour})
	check(t, errors.Join(err, receiver.Close()))
	for _, err := range q.Watch(ctx, delayqueue.WatchOptions{Name: "audit", NoFollow: true}) {
		check(t, err)
	}

	enqueue("scheduled", written.Add(forever))
	enqueue("cancelled", written.Add(forever))
	check(t, q.Cancel(ctx, "cancelled"))
	putSchedules(t, store)

	crashing := open()
	consumer := openQueue(t, crashing, options)
	go func() {
		_ = consumer.Consume(ctx, byID(ctx), delayqueue.ConsumeOptions{Lease: 5 * time.Second, Host: "writer"})
	}()
	await := func(id string, last delayqueue.EventType) {
		for event, err := range q.Watch(ctx, delayqueue.WatchOptions{From: 1, Types: []delayqueue.EventType{last}}) {
			if check(t, err); event.Task.ID == id {
				return
			}
		}
	}
	for id, last := range map[string]delayqueue.EventType{
		"done": "done", "dead": "dead", "retrying": "retrying", "running": "started", "aborted": "started",
	} {
		enqueue(id, written)
		await(id, last)
	}
	await(openTick, delayqueue.EventRetrying)
	check(t, errors.Join(q.Abort(ctx, "aborted"), q.PauseSchedule(ctx, "daily"), q.Pause(ctx)))
	enqueue("ready", written)
	await("ready", delayqueue.EventDue)

	held, err := lock.Try(ctx, lasting{store}, "report", lock.Options{AtLeast: time.Hour, Owner: "writer"})
	check(t, err)
	check(t, errors.Join(held.Release(ctx), crashing.Close()))
	return q
}

// putSchedules puts one whose first tick is to come, and one that has missed three.
func putSchedules(t *testing.T, store backend.Store) {
	for at, s := range map[time.Time]delayqueue.Schedule{
		written:                   {Name: "nightly", Expr: "0 2 * * *", Zone: "Asia/Shanghai", Missed: delayqueue.MissedEach},
		written.AddDate(0, 0, -3): {Name: "daily", Expr: "@daily", Zone: "UTC", Overlap: delayqueue.OverlapAllow},
	} {
		s.Task = delayqueue.Request{Kind: "close", Payload: payloadOf(s.Name), Headers: headers, MaxAttempts: 7, Timeout: time.Hour}
		q := openQueue(t, store, delayqueue.Options{Clock: func() time.Time { return at }})
		check(t, q.PutSchedule(t.Context(), s))
	}
}

// lasting grants leases for longer than a lock may ask.
type lasting struct{ backend.Store }

func (s lasting) Grant(ctx context.Context, _ time.Duration) (backend.Lease, error) {
	return s.Store.Grant(ctx, forever)
}

// byID ends each task's attempt as its ID says.
func byID(test context.Context) delayqueue.HandlerFunc {
	return func(_ context.Context, task *delayqueue.Task) error {
		switch task.ID {
		case "dead":
			return delayqueue.Permanent(errors.New(failures[task.ID]))
		case "retrying", openTick:
			return delayqueue.RetryAfter(forever, errors.New(failures[task.ID]))
		case "running", "aborted":
			<-test.Done()
		}
		return nil
	}
}
