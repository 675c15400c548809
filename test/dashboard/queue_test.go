package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// queue is a queue with the steps that tests use to fill it and to look into it.
type queue struct {
	*delayqueue.Queue
	t *testing.T
}

func (s *site) queue(name string) queue { return s.queueInThePast(name, 0) }

// queueInThePast has a clock that is behind, so what is done through it was done a while ago.
func (s *site) queueInThePast(name string, ago time.Duration) queue {
	q := must(delayqueue.New(s.store, name, delayqueue.Options{Clock: func() time.Time { return time.Now().Add(-ago) }}))
	s.t.Cleanup(func() { _ = q.Close() })
	return queue{q, s.t}
}

func (q queue) add(r delayqueue.Request) *delayqueue.Task {
	q.t.Helper()
	task, err := q.Enqueue(q.t.Context(), r)
	check(q.t, err)
	return task
}

// addLater enqueues tasks that stay scheduled for the whole test.
func (q queue) addLater(ids ...string) {
	q.t.Helper()
	var requests []delayqueue.Request
	for _, id := range ids {
		requests = append(requests, delayqueue.Request{ID: id, Delay: time.Hour})
	}
	for _, result := range q.EnqueueBatch(q.t.Context(), requests) {
		check(q.t, result.Err)
	}
}

// addDead enqueues a task and fails its only attempt. No other task may be ready.
func (q queue) addDead(r delayqueue.Request, cause string) *delayqueue.Task {
	q.t.Helper()
	r.MaxAttempts = 1
	id := q.add(r).ID
	check(q.t, q.Nack(q.t.Context(), q.start(id), errors.New(cause)))
	return q.get(id)
}

// addDone enqueues a task and has a handler complete it with a result. No other task may be ready.
func (q queue) addDone(r delayqueue.Request, result string) {
	q.t.Helper()
	q.add(r)
	check(q.t, q.Consume(q.t.Context(), delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
		_ = delayqueue.SetResult(ctx, []byte(result)) // it may be too long on purpose
		return nil
	}), delayqueue.ConsumeOptions{Count: 1}))
}

func (q queue) checkpoint(receipt, data string) {
	q.t.Helper()
	_, err := q.ExtendWithCheckpoint(q.t.Context(), receipt, time.Hour, []byte(data))
	check(q.t, err)
}

// start claims the next task, which must have the ID, and returns its receipt.
func (q queue) start(id string) string {
	q.t.Helper()
	received, err := q.Receive(q.t.Context(), delayqueue.ReceiveOptions{Wait: time.Minute, Visibility: time.Hour})
	check(q.t, err)
	if len(received) != 1 || received[0].Task.ID != id {
		q.t.Fatalf("received %+v, want the task %q", received, id)
	}
	return received[0].Receipt
}

// consume runs a consumer whose tasks all succeed, until the test ends.
func (q queue) consume() {
	q.t.Helper()
	var running sync.WaitGroup
	q.t.Cleanup(running.Wait)
	running.Go(func() {
		succeed := delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error { return nil })
		_ = q.Consume(q.t.Context(), succeed, delayqueue.ConsumeOptions{})
	})
	hasHandlers := func(consumer delayqueue.ConsumerInfo) bool { return consumer.Concurrency > 0 }
	if !eventually(func() bool { return slices.ContainsFunc(q.stats().Consumers, hasHandlers) }) {
		q.t.Fatal("the consumer did not start")
	}
}

func (q queue) get(id string) *delayqueue.Task {
	q.t.Helper()
	task, err := q.Get(q.t.Context(), id)
	check(q.t, err)
	return task
}

func (q queue) stats() delayqueue.Stats {
	q.t.Helper()
	stats, err := q.Stats(q.t.Context())
	check(q.t, err)
	return stats
}

func (q queue) ids() (ids []string) {
	q.t.Helper()
	page, err := q.List(q.t.Context(), delayqueue.ListOptions{})
	check(q.t, err)
	for _, task := range page.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

// reaches waits for a task to be in a state.
func (q queue) reaches(id string, want delayqueue.State) {
	q.t.Helper()
	if !eventually(func() bool { task, err := q.Get(q.t.Context(), id); return err == nil && task.State == want }) {
		q.t.Fatalf("%s is %s, want %s", id, q.get(id).State, want)
	}
}

// untouched checks that tasks have not been written since these copies were read.
func (q queue) untouched(tasks ...*delayqueue.Task) {
	q.t.Helper()
	for _, was := range tasks {
		if now := q.get(was.ID); now.Revision != was.Revision {
			q.t.Errorf("%s was %s at revision %d, and is now %s at revision %d", was.ID, was.State, was.Revision, now.State, now.Revision)
		}
	}
}

// rule returns the stored rule of a pattern, or the zero value.
func (q queue) rule(pattern string) delayqueue.GroupRuleInfo {
	q.t.Helper()
	rules, err := q.GroupRules(q.t.Context())
	check(q.t, err)
	for _, rule := range rules {
		if rule.Pattern == pattern {
			return rule
		}
	}
	return delayqueue.GroupRuleInfo{}
}

// numbered returns IDs that sort in the order of their numbers, from prefix+"000".
func numbered(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprintf("%s%03d", prefix, i))
	}
	return ids
}
