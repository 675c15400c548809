package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func ExampleQueue_Get() {
	q, done := exampleQueue(delayqueue.Request{ID: "later", Delay: time.Hour}, delayqueue.Request{ID: "now"})
	defer done()

	for _, id := range []string{"later", "now"} {
		task, err := q.Get(context.Background(), id)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(id, "waits:", task.Reason)
	}
	// Output:
	// later waits: not_due
	// now waits: no_consumer
}

func ExampleQueue_Abort() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "export"})
	defer done()
	if _, err := q.Receive(ctx, delayqueue.ReceiveOptions{Wait: time.Minute}); err != nil {
		log.Panic(err)
	}

	fmt.Println("too late to cancel:", errors.Is(q.Cancel(ctx, "export"), delayqueue.ErrRunning))
	fmt.Println(q.Abort(ctx, "export"))
	// Output:
	// too late to cancel: true
	// <nil>
}

func ExampleQueue_Retry() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "close-42", Delay: time.Hour})
	defer done()
	if err := q.Cancel(ctx, "close-42"); err != nil {
		log.Panic(err)
	}

	if _, err := q.Retry(ctx, "close-42"); err != nil {
		log.Panic(err)
	}
	runOne(q)
	// Output: running close-42
}

func ExampleQueue_IfRevision() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "close-42", Delay: time.Hour})
	defer done()
	seen, err := q.Get(ctx, "close-42")
	if err != nil {
		log.Panic(err)
	}

	// Two people act on the task that they both saw. Only the first changes it.
	_, err = q.IfRevision(seen.Revision).Reschedule(ctx, seen.ID, time.Now().Add(2*time.Hour))
	fmt.Println("moved:", err == nil)
	err = q.IfRevision(seen.Revision).Cancel(ctx, seen.ID)
	fmt.Println("changed meanwhile:", errors.Is(err, delayqueue.ErrChanged))
	// Output:
	// moved: true
	// changed meanwhile: true
}

func ExampleQueue_Bulk() {
	q, done := exampleQueue(delayqueue.Request{Kind: "email"}, delayqueue.Request{Kind: "email"}, delayqueue.Request{Kind: "close"})
	defer done()

	emails := delayqueue.BulkOptions{Filter: delayqueue.Filter{Kind: "email"}}
	result, err := q.Bulk(context.Background(), delayqueue.ActionCancel, emails)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("cancelled", result.Changed)
	// Output: cancelled 2
}

func ExampleQueue_Replay() {
	q, done := exampleQueue(delayqueue.Request{ID: "close-42"})
	defer done()
	runOne(q)

	lastHour := delayqueue.ReplayOptions{Since: time.Now().Add(-time.Hour), Types: []delayqueue.EventType{delayqueue.EventDone}}
	for event, err := range q.Replay(context.Background(), lastHour) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(event.Type, event.Task.ID)
	}
	// Output:
	// running close-42
	// done close-42
}

func ExampleQueue_Rerun() {
	q, done := exampleQueue(delayqueue.Request{ID: "close-42"})
	defer done()
	runOne(q)

	lastHour := delayqueue.RerunOptions{Events: delayqueue.ReplayOptions{Since: time.Now().Add(-time.Hour)}}
	for range 2 {
		for result, err := range q.Rerun(context.Background(), lastHour) {
			if err != nil {
				log.Panic(err)
			}
			fmt.Println(result.ID, result.Outcome)
		}
	}
	// Output:
	// running close-42
	// close-42 enqueued
	// close-42 exists
}

func ExampleQueue_Export() {
	ctx := context.Background()
	old, closeOld := exampleQueue(delayqueue.Request{ID: "close-42"})
	defer closeOld()
	q, done := exampleQueue()
	defer done()

	var file bytes.Buffer
	if _, err := old.Export(ctx, &file, delayqueue.ExportOptions{}); err != nil {
		log.Panic(err)
	}
	if _, err := q.Import(ctx, &file, delayqueue.ImportOptions{}); err != nil {
		log.Panic(err)
	}
	runOne(q)
	// Output: running close-42
}

func ExampleQueue_Receive() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "close-42"})
	defer done()

	deliveries, err := q.Receive(ctx, delayqueue.ReceiveOptions{Max: 10, Wait: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	for _, delivery := range deliveries {
		fmt.Println(delivery.Task.ID, q.Ack(ctx, delivery.Receipt)) // from this process or another
	}
	// Output: close-42 <nil>
}

// runOne consumes one task, and prints its ID.
func runOne(q *delayqueue.Queue) {
	show := delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		fmt.Println("running", task.ID)
		return nil
	})
	if err := q.Consume(context.Background(), show, delayqueue.ConsumeOptions{Count: 1}); err != nil {
		log.Panic(err)
	}
}
