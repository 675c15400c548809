package delayqueue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// An order is stored together with the task that will close it, so there is never one without the other.
func ExampleQueue_Atomically() {
	ctx := context.Background()
	q, done := exampleQueue()
	defer done()

	placeOrder := delayqueue.Atomic{
		Guards:  []backend.Guard{backend.Absent("/shop/order/42")},
		Writes:  []backend.Write{backend.Put("/shop/order/42", []byte("unpaid"), 0)},
		Enqueue: []delayqueue.Request{{ID: "close-42", Delay: 30 * time.Minute}},
	}
	tasks, err := q.Atomically(ctx, placeOrder)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(tasks[0].ID, tasks[0].State)

	_, err = q.Atomically(ctx, placeOrder)
	fmt.Println("placed before:", errors.Is(err, delayqueue.ErrRefused))
	// Output:
	// close-42 scheduled
	// placed before: true
}

// The next step is enqueued exactly once, however often the first one has to run.
func ExampleOnSuccess() {
	q, done := exampleQueue(delayqueue.Request{ID: "charge-42", Kind: "charge"})
	defer done()

	handler := delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
		fmt.Println("running", task.ID)
		if task.Kind != "charge" {
			return nil
		}
		return delayqueue.OnSuccess(ctx, delayqueue.Atomic{
			Writes:  []backend.Write{backend.Put("/shop/order/42", []byte("paid"), 0)},
			Enqueue: []delayqueue.Request{{ID: "ship-42", Kind: "ship"}},
		})
	})
	if err := q.Consume(context.Background(), handler, delayqueue.ConsumeOptions{Count: 2}); err != nil {
		log.Panic(err)
	}
	// Output:
	// running charge-42
	// running ship-42
}
