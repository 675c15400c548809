package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

const (
	answerTasks = 1_000
	// The time from an enqueue to its result should be within answerCommits of the store's commits and answerMargin.
	answerCommits, answerMargin = 3, 2 * time.Millisecond
)

// enqueueToResult measures from an enqueue until Wait has returned the task's result, with the
// consumer in another process. Between the tasks it times a bare commit, under the same conditions.
func enqueueToResult(ctx context.Context, t *trial) ([]figure, error) {
	product := t.queue.(*delayq)
	r, err := t.startReplica(ctx, replicaSpec{Result: payload}, t.tally.started)
	if err != nil {
		return nil, err
	}
	defer r.kill()
	put := backend.Change{Writes: []backend.Write{backend.Put(t.target.callerPrefix(), payload, 0)}}
	var answers, commits []time.Duration
	for range t.scale.count(answerTasks) {
		commit, err := timeAfterGap(ctx, func() error {
			_, err := product.store.Commit(ctx, put)
			return err
		})
		if err != nil {
			return nil, err
		}
		answer, err := timeAfterGap(ctx, func() error {
			next := t.tally.planOne(time.Time{})
			if err := product.Enqueue(ctx, next); err != nil {
				return err
			}
			return awaitResult(ctx, product.queue, next.id)
		})
		if err != nil {
			return nil, err
		}
		answers, commits = append(answers, answer), append(commits, commit)
	}
	slices.Sort(answers)
	slices.Sort(commits)
	bound := millis("three commits and 2 ms", answerCommits*median(commits)+answerMargin)
	return []figure{
		millis("median commit", median(commits)), bound,
		millis("median from enqueue to result", median(answers)).against(rowKey{Figure: bound.Name, System: t.system.name}),
		millis("99th percentile from enqueue to result", percentile(answers, 99)),
	}, r.terminate(ctx)
}

func timeAfterGap(ctx context.Context, work func() error) (time.Duration, error) {
	if _, err := receive(ctx, time.After(streamGap)); err != nil {
		return 0, err
	}
	start := time.Now()
	err := work()
	return time.Since(start), err
}

func awaitResult(ctx context.Context, q *delayqueue.Queue, id string) error {
	task, err := q.Wait(ctx, id)
	if err == nil && !bytes.Equal(task.Result, payload) {
		return fmt.Errorf("task %s is %s, with the result %q", id, task.State, task.Result)
	}
	return err
}
