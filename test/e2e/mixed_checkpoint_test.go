//go:build unix

package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// Release 1 knows nothing of checkpoints and results. It may drop them, but must go on with their tasks.

// largestOutput is a checkpoint or a result of the largest size. It is not text, and has line breaks.
var largestOutput = bytes.Repeat([]byte("\n\x00\xff\""), delayqueue.MaxCheckpoint/4)

func release1EndsClaimsWithCheckpoints(t *testing.T, old, current shell) {
	crashAfterCheckpoints(current, "checkpoint_claim", "crashed", "aborted", "replaced")
	wantListed(old, map[string]delayqueue.State{
		"crashed": delayqueue.StateRunning, "aborted": delayqueue.StateRunning, "replaced": delayqueue.StateRunning,
	})
	old.run("cancel", "--force", "aborted")
	old.run("enqueue", "--id", "replaced", "--replace", "--in", "1h")
	if task := current.task("replaced"); task.Checkpoint != nil {
		t.Errorf("the new task has a checkpoint of %d bytes from the one that it replaced", len(task.Checkpoint))
	}
	old.run("reschedule", "replaced", "--in", "0s")
	old.run("consume", "--print", "--count", "2")

	wantTask(t, current.task("crashed"), delayqueue.StateDone, 2, delayqueue.OutcomeLost, delayqueue.OutcomeSucceeded)
	wantTask(t, current.task("aborted"), delayqueue.StateCancelled, 0, delayqueue.OutcomeAborted)
	wantTask(t, current.task("replaced"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
}

func release1ExpiresADeliveryWithACheckpoint(t *testing.T, old, current shell) {
	old.run("enqueue", "--id", "a")
	q := current.openQueue("checkpoint_delivery", delayqueue.Options{})
	deliveries, err := q.Receive(t.Context(), delayqueue.ReceiveOptions{Wait: patience / 3, Visibility: patience})
	if err != nil || len(deliveries) != 1 {
		t.Fatalf("got %d deliveries and %v, want one", len(deliveries), err)
	}
	_, err = q.ExtendWithCheckpoint(t.Context(), deliveries[0].Receipt, 3*time.Second, largestOutput)
	if err := errors.Join(err, q.Close()); err != nil {
		t.Fatal(err)
	}
	old.run("consume", "--print", "--count", "1", "--backoff", "10ms")
	wantTask(t, current.task("a"), delayqueue.StateDone, 2, delayqueue.OutcomeFailed, delayqueue.OutcomeSucceeded)
}

func release1RunsTasksWithCheckpointsAndResults(t *testing.T, old, current shell) {
	const queue = "checkpoint_record"
	q := current.openQueue(queue, delayqueue.Options{})
	for id, verdict := range map[string]error{
		"failed": delayqueue.RetryAfter(time.Hour, errors.New("for now")),
		"dead":   delayqueue.Permanent(errors.New("for good")),
		"done":   nil,
	} {
		old.run("enqueue", "--id", id)
		ctx, stop := context.WithTimeout(t.Context(), patience)
		handler := delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
			defer stop()
			if err := errors.Join(delayqueue.Checkpoint(ctx, largestOutput), delayqueue.SetResult(ctx, largestOutput)); err != nil {
				t.Error(err)
			}
			return verdict
		})
		if err := q.Consume(ctx, handler, delayqueue.ConsumeOptions{}); err != nil {
			t.Fatal(err)
		}
		if task := current.task(id); !bytes.Equal(append(task.Checkpoint, task.Result...), largestOutput) {
			t.Fatalf("%s has a checkpoint of %d bytes and a result of %d, want just one of them", id, len(task.Checkpoint), len(task.Result))
		}
	}
	wantListed(old, map[string]delayqueue.State{"failed": delayqueue.StateScheduled, "dead": delayqueue.StateDead, "done": delayqueue.StateDone})

	old.run("reschedule", "failed", "--in", "0s")
	old.run("retry", "dead")
	old.run("retry", "done")
	old.run("consume", "--print", "--count", "3")
	wantTask(t, current.task("failed"), delayqueue.StateDone, 2, delayqueue.OutcomeFailed, delayqueue.OutcomeSucceeded)
	wantTask(t, current.task("dead"), delayqueue.StateDone, 1, delayqueue.OutcomeFailed, delayqueue.OutcomeSucceeded)
	wantTask(t, current.task("done"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded, delayqueue.OutcomeSucceeded)
	if result := current.task("done").Result; result != nil {
		t.Errorf("the second run gave no result, and the task has %d bytes from the first", len(result))
	}
	old.run("doctor", "-q", queue)
}

// crashAfterCheckpoints enqueues some tasks, and leaves each with a checkpoint in the claim of a
// consumer that has lost its connection for good.
func crashAfterCheckpoints(current shell, queue string, ids ...string) {
	t := current.t
	t.Helper()
	for _, id := range ids {
		current.run("enqueue", "--id", id)
	}
	store := current.openStore()
	q, err := delayqueue.New(store, queue, delayqueue.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	var stored atomic.Int64
	handler := delayqueue.HandlerFunc(func(ctx context.Context, _ *delayqueue.Task) error {
		if err := delayqueue.Checkpoint(ctx, largestOutput); err != nil {
			t.Error(err)
		}
		if int(stored.Add(1)) == len(ids) {
			_ = store.Close()
			stop()
		}
		<-ctx.Done()
		return ctx.Err()
	})
	// It may fail, since its store is closed. What counts is what it has left there.
	_ = q.Consume(ctx, handler, delayqueue.ConsumeOptions{Concurrency: len(ids), Lease: 5 * time.Second, Grace: time.Millisecond})
	for _, id := range ids {
		if task := current.task(id); task.State != delayqueue.StateRunning || !bytes.Equal(task.Checkpoint, largestOutput) {
			t.Fatalf("%s is %s with a checkpoint of %d bytes, want it running with all of it", id, task.State, len(task.Checkpoint))
		}
	}
}

// wantListed requires a shell to list just these tasks, by their IDs.
func wantListed(s shell, want map[string]delayqueue.State) {
	s.t.Helper()
	got := make(map[string]delayqueue.State)
	for _, state := range []string{"scheduled", "ready", "running", "done", "dead", "cancelled"} {
		for line := range strings.Lines(s.run("list", "--json", "--state", state)) {
			var task delayqueue.Task
			if err := json.Unmarshal([]byte(line), &task); err != nil {
				s.t.Fatal(err)
			}
			got[task.ID] = task.State
		}
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("the list is %v, want %v", got, want)
	}
}
