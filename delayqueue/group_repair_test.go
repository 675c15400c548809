package delayqueue_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func (w *world) keysIn(folder string) []backend.Entry {
	w.Helper()
	page, err := w.store.List(w.ctx, backend.Query{Range: backend.Prefix(root + folder)})
	w.check(err)
	return page.Entries
}

// cancelAsRelease1 cancels a task, and leaves its lane and its hold behind.
func (w *world) cancelAsRelease1(id string) {
	w.Helper()
	before := append(w.keysIn("lane/"), w.keysIn("hold/")...)
	w.check(w.q.Cancel(w.ctx, id))
	for _, entry := range before {
		_, err := w.store.Commit(w.ctx, backend.Change{
			Guards: []backend.Guard{backend.Absent(entry.Key)}, Writes: []backend.Write{backend.Put(entry.Key, entry.Value, 0)},
		})
		w.check(err)
	}
}

func TestAHoldThatIsLeftOverIsRemovedAndALiveOneIsNot(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.enqueueIn("order", 0, "a", "b")
		handle, deliveries := manual()
		first := w.consume(delayqueue.ConsumeOptions{}, handle)
		a := w.wantStarts(deliveries, "a")["a"]
		time.Sleep(time.Minute)
		a.result <- delayqueue.Snooze(time.Hour)
		time.Sleep(time.Minute)
		w.wantStarts(deliveries)
		first.stop()

		w.cancelAsRelease1("a")
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.wantStarts(deliveries, "b")
	})
}

func TestALanesKeyThatIsLeftOverBlocksNothingAndIsRemoved(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.ordered()
		w.enqueueIn("order", 0, "a", "b")
		w.enqueue(delayqueue.Request{ID: "later", Group: "order", Delay: 24 * time.Hour})
		w.cancelAsRelease1("a")
		w.cancelAsRelease1("later")
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		w.wantStarts(deliveries, "b")
		equal(w, "the keys in lane/", len(w.keysIn("lane/")), 0)
	})
}

func TestALanesKeyThatIsMissingIsRestored(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.enqueue(delayqueue.Request{ID: "a", Group: "g", Delay: time.Hour})
		missing := w.keysIn("lane/")[0].Key
		_, err := w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.Delete(missing)}})
		w.check(err)
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		synctest.Wait()
		equal(w, "the first key in lane/", w.keysIn("lane/")[0].Key, missing)
		time.Sleep(time.Hour)
		w.wantStarts(deliveries, "a")
	})
}
