package delayqueue_test

import (
	"errors"
	"sort"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func writing(writes ...backend.Write) delayqueue.Atomic { return delayqueue.Atomic{Writes: writes} }

func enqueuing(requests ...delayqueue.Request) delayqueue.Atomic {
	return delayqueue.Atomic{Enqueue: requests}
}

func TestAnInvalidAtomicChangeIsNotSent(t *testing.T) {
	const inside = `inside delayq's prefix "/delayq/"`
	guarded := func(g backend.Guard) delayqueue.Atomic { return delayqueue.Atomic{Guards: []backend.Guard{g}} }
	deleting := func(start, end string) delayqueue.Atomic {
		return writing(backend.DeleteRange(backend.Range{Start: start, End: end}))
	}
	replace, large := delayqueue.Request{IfExists: delayqueue.Replace}, delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload)}
	onFakeTime(t, func(w *world) {
		store := &slowStore{Store: w.store}
		w.q = w.open(store, delayqueue.Options{})
		for _, row := range []struct {
			change delayqueue.Atomic
			text   string
		}{
			{writing(puts(root + "paused")...), inside},
			{writing(puts("/delayq/mine")...), inside},
			{writing(puts("/delayq")...), inside},
			{writing(backend.Delete(root + "task/a")), inside},
			{guarded(backend.Absent(root + "paused")), inside},
			{deleting("/", "0"), inside},
			{deleting("/a", "/delayq/\x00"), inside},
			{deleting("/delayq/\xff", "/z"), inside},
			{deleting(root+"a", root+"b"), inside},
			{writing(puts("")...), "empty key"},
			{guarded(backend.Absent("")), "empty key"},
			{guarded(backend.Unchanged(shopKey, -2)), "the revision -2"},
			{writing(backend.Write{Op: 9, Key: shopKey}), "the operation 9"},
			{writing(puts(shopKey, shopKey)...), "a key twice"},
			{writing(puts(shopKey)[0], backend.DeleteRange(backend.Prefix("/shop/"))), "a key twice"},
			{enqueuing(delayqueue.Request{ID: "a"}, delayqueue.Request{ID: "a"}), `"a" twice`},
			{delayqueue.Atomic{Enqueue: []delayqueue.Request{{ID: "a"}}, Cancel: []string{"a"}}, `"a" twice`},
			{delayqueue.Atomic{Cancel: []string{""}}, "the ID is empty"},
			{enqueuing(delayqueue.Request{}, delayqueue.Request{MaxAttempts: -1}), "request 2"},
			{enqueuing(make([]delayqueue.Request, 5)...), "30 operations, and the limit is 24"},
			{delayqueue.Atomic{Enqueue: []delayqueue.Request{replace, replace}, Writes: puts("a", "b", "c", "d", "e")}, "25 operations, and the limit is 24"},
			{delayqueue.Atomic{Cancel: []string{"a", "b", "c"}, Guards: []backend.Guard{backend.Absent("a")}}, "25 operations"},
			{enqueuing(large, large, large), "the limit is 1400 KiB"},
			{writing(backend.Put(shopKey, make([]byte, backend.MaxBytes), 0)), "the limit is 1400 KiB"},
		} {
			_, err := w.q.Atomically(w.ctx, row.change)
			w.wantError(err, delayqueue.ErrInvalid)
			w.wantText(err.Error(), row.text)
		}
		equal(w, "the number of commits", store.commits.Load(), 0)
	})
}

func TestKeysBesideThePrefixAreTheCallers(t *testing.T) {
	onFakeTime(t, func(w *world) {
		task := w.enqueueIDs("a")
		w.atomically(writing(puts("/delayq-other/a", "/delayq0", "/delay")...))
		equal(w, "the value", string(w.entry("/delayq-other/a").Value), "v")
		w.atomically(writing(
			backend.DeleteRange(backend.Prefix("/delayq-other/")), backend.DeleteRange(backend.Range{Start: "/delayq0", End: "/z"}),
		))
		equal(w, "whether a deleted key exists", w.entry("/delayq-other/a").Exists() || w.entry("/delayq0").Exists(), false)
		equal(w, "the task's revision", w.get("a").Revision, task.Revision)

		elsewhere := w.open(w.store, delayqueue.Options{Prefix: "/shop/"})
		_, err := elsewhere.Atomically(w.ctx, writing(puts(shopKey)...))
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

// swollen returns a request whose texts are as long as they may be, and grow the most when they are stored.
func swollen(id string) delayqueue.Request {
	text := strings.Repeat("<", 255)
	return delayqueue.Request{ID: id + text, Kind: text, Group: text, Headers: map[string]string{"h": strings.Repeat("<", 16<<10-1)}}
}

// padded returns the change with a value of some bytes.
func padded(a delayqueue.Atomic, bytes int) delayqueue.Atomic {
	a.Writes = []backend.Write{backend.Put(shopKey, make([]byte, bytes), 0)}
	return a
}

func TestTheLargestAtomicChangeThatIsAcceptedFitsACommit(t *testing.T) {
	onFakeTime(t, func(w *world) {
		q := w.openNamed(w.store, strings.Repeat("q", 64), delayqueue.Options{Prefix: strings.Repeat("p", 256)})
		change := enqueuing(swollen("a"), swollen("b"))
		for i := range change.Enqueue {
			change.Enqueue[i].IfExists = delayqueue.Replace
		}
		refused := sort.Search(backend.MaxBytes, func(bytes int) bool {
			change.Enqueue[0].Delay++ // so that the tasks' old index entries have to go
			change.Enqueue[1].Delay++
			_, err := q.Atomically(w.ctx, padded(change, bytes))
			if err != nil {
				w.wantText(err.Error(), "the limit is 1400 KiB")
			}
			return err != nil
		})
		equal(w, "the size of the largest value", len(w.entry(shopKey).Value), refused-1)
		equal(w, "whether that is over 1,100 KiB", refused > 1100<<10, true)
	})
}

func TestTheLargestChangeThatOnSuccessAcceptsFitsACommit(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		request := swollen("a")
		request.MaxAttempts = 11
		task := w.enqueue(request)
		for range 10 { // a full history
			receive(w, deliveries).result <- errors.New(strings.Repeat("<", 1024))
		}
		d, change := receive(w, deliveries), enqueuing(swollen("b"))
		bytes := backend.MaxBytes
		for delayqueue.OnSuccess(d.ctx, padded(change, bytes)) != nil {
			bytes -= 4 << 10
		}
		equal(w, "the error of the attempt", lastAttempt(w.end(d, nil)).Error, "")
		equal(w, "the size of the value", len(w.entry(shopKey).Value), bytes)
		equal(w, "the task's state", w.get(task.ID).State, delayqueue.StateDone)
	})
}

func TestTasksThatAreTooLargeToCancelTogetherAreLeftAlone(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(3, delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload), Delay: farOff})
		w.enqueueAll(requests)
		before := w.revision()
		_, err := w.q.Atomically(w.ctx, delayqueue.Atomic{Cancel: []string{requests[0].ID, requests[1].ID, requests[2].ID}})
		w.wantError(err, delayqueue.ErrInvalid)
		equal(w, "the revision", w.revision(), before)
	})
}
