package delayqueue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// consumeOne runs a queue's tasks until one is done.
func consumeOne(ctx context.Context, q *delayqueue.Queue, handle delayqueue.HandlerFunc) {
	if err := q.Consume(ctx, handle, delayqueue.ConsumeOptions{Count: 1, Backoff: time.Millisecond}); err != nil {
		log.Panic(err)
	}
}

// A request waits for its answer, which any replica may have made.
func ExampleQueue_Wait() {
	q, done := exampleQueue(delayqueue.Request{ID: "shout-1", Payload: []byte("hello")})
	defer done()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	go consumeOne(ctx, q, func(ctx context.Context, task *delayqueue.Task) error {
		return delayqueue.SetResult(ctx, bytes.ToUpper(task.Payload))
	})

	task, err := q.Wait(ctx, "shout-1")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s: %s\n", task.State, task.Result)
	// Output: done: HELLO
}

func ExampleSetResult() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "report-7"})
	defer done()
	consumeOne(ctx, q, func(ctx context.Context, _ *delayqueue.Task) error {
		return delayqueue.SetResult(ctx, []byte("reports/7.pdf"))
	})

	task, err := q.Get(ctx, "report-7")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s\n", task.Result)
	// Output: reports/7.pdf
}

// The second attempt goes on where the first one failed.
func ExampleCheckpoint() {
	q, done := exampleQueue(delayqueue.Request{ID: "export-7"})
	defer done()
	consumeOne(context.Background(), q, func(ctx context.Context, task *delayqueue.Task) error {
		last, _ := strconv.Atoi(string(task.Checkpoint)) // zero at first
		for page := last + 1; page <= 3; page++ {
			if page == 3 && task.Attempt == 1 {
				return errors.New("the database is down")
			}
			fmt.Println("attempt", task.Attempt, "writes page", page)
			if err := delayqueue.Checkpoint(ctx, []byte(strconv.Itoa(page))); err != nil {
				return err
			}
		}
		return nil
	})
	// Output:
	// attempt 1 writes page 1
	// attempt 1 writes page 2
	// attempt 2 writes page 3
}

// A deployment stops the consumer, and the task moves to the next with no attempt used.
func ExampleDraining() {
	q, done := exampleQueue(delayqueue.Request{ID: "export-7", MaxAttempts: 1})
	defer done()

	old, deploy := context.WithCancel(context.Background())
	defer deploy()
	consumeOne(old, q, func(ctx context.Context, _ *delayqueue.Task) error {
		deploy()
		<-delayqueue.Draining(ctx)
		if err := delayqueue.Checkpoint(ctx, []byte("page 60")); err != nil {
			return err
		}
		return delayqueue.Snooze(0)
	})
	consumeOne(context.Background(), q, func(_ context.Context, task *delayqueue.Task) error {
		fmt.Printf("attempt %d goes on after %s\n", task.Attempt, task.Checkpoint)
		return nil
	})
	// Output: attempt 1 goes on after page 60
}

func ExampleQueue_AckWithResult() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "report-7"})
	defer done()

	received, err := q.Receive(ctx, delayqueue.ReceiveOptions{Wait: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	if err := q.AckWithResult(ctx, received[0].Receipt, []byte("reports/7.pdf")); err != nil {
		log.Panic(err)
	}
	task, err := q.Wait(ctx, "report-7")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s\n", task.Result)
	// Output: reports/7.pdf
}

func ExampleQueue_ExtendWithCheckpoint() {
	ctx := context.Background()
	q, done := exampleQueue(delayqueue.Request{ID: "export-7"})
	defer done()

	for _, page := range []string{"page 1", "page 2"} {
		received, err := q.Receive(ctx, delayqueue.ReceiveOptions{Wait: time.Minute})
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("the checkpoint is %q\n", received[0].Task.Checkpoint)
		if _, err := q.ExtendWithCheckpoint(ctx, received[0].Receipt, time.Minute, []byte(page)); err != nil {
			log.Panic(err)
		}
		if err := q.Nack(ctx, received[0].Receipt, delayqueue.Snooze(0)); err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// the checkpoint is ""
	// the checkpoint is "page 1"
}
