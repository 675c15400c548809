package queuetest_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/queuetest"
)

type Export struct{ Rows int }

var (
	exportKind = delayqueue.Kind[Export]{Name: "export", Defaults: delayqueue.Request{MaxAttempts: 3, Timeout: time.Hour}}
	mailKind   = delayqueue.Kind[string]{Name: "mail"}
)

// export is the handler under test.
func export(ctx context.Context, task *delayqueue.Task, e Export) error {
	done, _ := strconv.Atoi(string(task.Checkpoint))
	for row := done + 1; row <= e.Rows; row++ {
		if err := delayqueue.Checkpoint(ctx, []byte(strconv.Itoa(row))); err != nil {
			return err
		}
		select {
		case <-delayqueue.Draining(ctx):
			return delayqueue.Snooze(0)
		default:
		}
	}
	mail, err := mailKind.Request("your export is ready", delayqueue.Request{})
	if err != nil {
		return err
	}
	if err := delayqueue.OnSuccess(ctx, delayqueue.Atomic{Enqueue: []delayqueue.Request{mail}}); err != nil {
		return err
	}
	return delayqueue.SetResult(ctx, fmt.Appendf(nil, "%d more rows", e.Rows-done))
}

func ExampleRun() {
	handler, task := delayqueue.JSON(export), queuetest.NewTask(exportKind, Export{Rows: 100})

	stopping, stop := context.WithCancel(context.Background())
	stop()
	first := queuetest.Run(stopping, handler, task)
	fmt.Printf("%s after row %s\n", first.Verdict, first.Checkpoint)

	task.Checkpoint = first.Checkpoint
	second := queuetest.Run(context.Background(), handler, task)
	fmt.Printf("%s with %s, and then: %s\n", second.Verdict, second.Result, second.OnSuccess.Enqueue[0].Kind)
	// Output:
	// snooze after row 1
	// done with 99 more rows, and then: mail
}

func ExampleWantEnqueued() {
	t := new(testing.T) // your test's
	q := queuetest.NewQueue(t)
	defer q.Close()

	// The code under test:
	if _, err := exportKind.Enqueue(context.Background(), q, Export{Rows: 100}, delayqueue.Request{}); err != nil {
		log.Panic(err)
	}

	task := queuetest.WantEnqueued(t, q, delayqueue.Filter{Kind: exportKind.Name})
	fmt.Println(exportKind.Decode(task.Payload))
	// Output: {100} <nil>
}
