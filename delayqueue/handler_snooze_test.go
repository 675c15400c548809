package delayqueue_test

import (
	"context"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func TestTasksThatAlwaysSnoozeRunAboutOnceASecond(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const tasks, snoozesEach = 40, 18
		from, began := w.revision()+1, time.Now()
		w.enqueueAll(numbered(tasks, delayqueue.Request{}))
		w.consume(delayqueue.ConsumeOptions{}, func(context.Context, *delayqueue.Task) error { return delayqueue.Snooze(0) })
		w.await(from, tasks*snoozesEach, delayqueue.EventSnoozed)
		// The first eight delays come to 1.27 s, and each of the other nine is a second.
		equal(w, "the time taken", time.Since(began).Round(time.Second), 10*time.Second)
	})
}
