package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/queuetest"
)

func TestABusyServerGetsTheMailInTheThirdAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queuetest.NewQueue(t)
		go func() { _ = consume(t.Context(), q) }()

		request := delayqueue.Request{ID: "trial-1", Delay: 24 * time.Hour}
		if _, err := remind.Enqueue(t.Context(), q, reminder{To: "busy@example.com"}, request); err != nil {
			t.Fatal(err)
		}
		task, err := q.Wait(t.Context(), "trial-1")
		if err != nil || task.State != delayqueue.StateDone || task.Attempt != 3 {
			t.Fatalf("got %+v and %v, want a task that is done after 3 attempts", task, err)
		}
	})
}
