package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func ExampleKind() {
	type Email struct{ To string }
	welcome := delayqueue.Kind[Email]{Name: "welcome", Defaults: delayqueue.Request{MaxAttempts: 5}}

	ctx := context.Background()
	q, done := exampleQueue()
	defer done()
	if _, err := welcome.Enqueue(ctx, q, Email{To: "ada@example.com"}, delayqueue.Request{ID: "welcome-7"}); err != nil {
		log.Panic(err)
	}

	var mux delayqueue.Mux
	welcome.Register(&mux, func(_ context.Context, task *delayqueue.Task, e Email) error {
		fmt.Printf("mailing %s, attempt %d of %d\n", e.To, task.Attempt, task.MaxAttempts)
		return nil
	})
	consumeOne(ctx, q, mux.Handle)
	// Output: mailing ada@example.com, attempt 1 of 5
}

func ExampleVerdictOf() {
	q, done := exampleQueue(delayqueue.Request{ID: "charge-42", Kind: "charge"})
	defer done()

	var mux delayqueue.Mux
	mux.Use(func(next delayqueue.Handler) delayqueue.Handler {
		return delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
			err := next.Handle(ctx, task)
			fmt.Println(task.ID, delayqueue.VerdictOf(ctx, task, err))
			return err
		})
	})
	mux.Register("charge", delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		return []error{errors.New("no answer"), delayqueue.Snooze(0), nil}[len(task.History)]
	}))
	consumeOne(context.Background(), q, mux.Handle)
	// Output:
	// charge-42 retry
	// charge-42 snooze
	// charge-42 done
}

func ExampleConsumeOptions_retryDelay() {
	q, done := exampleQueue(delayqueue.Request{ID: "charge-42"})
	defer done()

	errBusy := errors.New("the bank is busy")
	options := delayqueue.ConsumeOptions{Count: 1, RetryDelay: func(task *delayqueue.Task, err error) time.Duration {
		if !errors.Is(err, errBusy) {
			return -1 // the usual backoff
		}
		delay := time.Duration(task.Attempt) * 10 * time.Millisecond
		fmt.Println("again in", delay)
		return delay
	}}
	err := q.Consume(context.Background(), delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		if task.Attempt < 3 {
			return errBusy
		}
		return nil
	}), options)
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// again in 10ms
	// again in 20ms
}

// The context's cause tells a handler why it was stopped.
func ExampleConsumeOptions_stopReplaced() {
	q, done := exampleQueue(delayqueue.Request{ID: "render-7", Payload: []byte("draft")})
	defer done()

	err := q.Consume(context.Background(), delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
		fmt.Printf("rendering the %s\n", task.Payload)
		if string(task.Payload) != "draft" {
			return nil
		}
		// Meanwhile, somebody edits the document.
		if _, err := q.Enqueue(context.Background(), delayqueue.Request{ID: task.ID, Payload: []byte("edit"), IfExists: delayqueue.Replace}); err != nil {
			return err
		}
		<-ctx.Done()
		fmt.Println("replaced:", errors.Is(context.Cause(ctx), delayqueue.ErrReplaced))
		return ctx.Err()
	}), delayqueue.ConsumeOptions{StopReplaced: true, Count: 1})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// rendering the draft
	// replaced: true
	// rendering the edit
}

func ExampleError_existing() {
	q, done := exampleQueue(delayqueue.Request{ID: "export-7", Payload: []byte("March"), Delay: time.Hour})
	defer done()

	_, err := q.Enqueue(context.Background(), delayqueue.Request{ID: "export-7", Payload: []byte("April")})
	if refusal, ok := errors.AsType[*delayqueue.Error](err); ok && refusal.Existing != nil {
		fmt.Printf("the export of %s is %s already\n", refusal.Existing.Payload, refusal.Existing.State)
	}
	// Output: the export of March is scheduled already
}

func ExampleWatchOptions_ids() {
	q, done := exampleQueue(delayqueue.Request{ID: "close-41", Delay: time.Hour}, delayqueue.Request{ID: "close-42", Delay: time.Hour})
	defer done()

	for event, err := range q.Watch(context.Background(), delayqueue.WatchOptions{IDs: []string{"close-42"}, From: 1, NoFollow: true}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(event.Type, event.Task.ID)
	}
	// Output: enqueued close-42
}

// Every replica starts the same watcher, and only one of them gets each event.
func ExampleWatchOptions_standby() {
	q, done := exampleQueue(delayqueue.Request{ID: "close-42", Delay: time.Hour})
	defer done()

	var replicas sync.WaitGroup
	for range 3 {
		replicas.Go(func() {
			// Without NoFollow, each would go on until its context ends.
			for event, err := range q.Watch(context.Background(), delayqueue.WatchOptions{Name: "audit", Standby: true, From: 1, NoFollow: true}) {
				if err != nil {
					log.Panic(err)
				}
				fmt.Println(event.Type, event.Task.ID)
			}
		})
	}
	replicas.Wait()
	// Output: enqueued close-42
}
