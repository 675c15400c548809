package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

type reminder struct {
	To string `json:"to"`
}

var remind = delayqueue.Kind[reminder]{Name: "remind", Defaults: delayqueue.Request{MaxAttempts: 5, Timeout: time.Minute}}

// send only pretends to send a mail. It fails for some addresses, so that you can see retries.
func send(_ context.Context, task *delayqueue.Task, r reminder) error {
	if !strings.Contains(r.To, "@") {
		return delayqueue.Permanent(errors.New("not a mail address"))
	}
	if r.To == "busy@example.com" && task.Attempt < 3 {
		return errors.New("the mail server is busy")
	}
	log.Printf("sent %s to %s in attempt %d", task.ID, r.To, task.Attempt)
	return nil
}

// consume runs due tasks until ctx ends, and then waits for the running ones.
func consume(ctx context.Context, q *delayqueue.Queue) error {
	var mux delayqueue.Mux
	remind.Register(&mux, send)
	return q.Consume(ctx, &mux, delayqueue.ConsumeOptions{Takeover: time.Second})
}
