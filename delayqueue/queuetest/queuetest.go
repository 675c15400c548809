// Package queuetest helps to test handlers, and code that enqueues tasks. It needs no server and no
// consumer, and works inside a [testing/synctest] bubble.
package queuetest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

// NewQueue returns an empty queue in memory, which is closed when the test ends.
func NewQueue(t testing.TB) *delayqueue.Queue {
	q, closeAll := openQueue()
	t.Cleanup(closeAll)
	return q
}

func openQueue() (_ *delayqueue.Queue, closeAll func()) {
	store := memory.New()
	q, err := delayqueue.New(store, "test", delayqueue.Options{})
	if err != nil {
		panic(err) // the name and the options are valid
	}
	return q, func() {
		_ = q.Close() // neither can fail
		_ = store.Close()
	}
}

// WantEnqueued returns the one task in a queue that matches a filter, whatever its state. If there
// is none, or more than one, it fails the test and lists the queue's first tasks.
func WantEnqueued(t testing.TB, q *delayqueue.Queue, filter delayqueue.Filter) *delayqueue.Task {
	t.Helper()
	var found []*delayqueue.Task
	options := delayqueue.ListOptions{Filter: filter, Limit: 2}
	for more := true; more && len(found) < 2; {
		page := list(t, q, options)
		found, options.After, more = append(found, page.Tasks...), page.Next, page.Next != ""
	}
	if len(found) == 1 {
		return found[0]
	}
	problem := "no task matches the filter"
	if len(found) > 1 {
		problem = fmt.Sprintf("%q and %q both match the filter, want only one", found[0].ID, found[1].ID)
	}
	t.Fatalf("%s; the queue %s", problem, describe(list(t, q, delayqueue.ListOptions{Limit: 20})))
	return nil
}

func list(t testing.TB, q *delayqueue.Queue, options delayqueue.ListOptions) delayqueue.TaskPage {
	t.Helper()
	page, err := q.List(context.Background(), options) // the test's own context has ended during its cleanup
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func describe(page delayqueue.TaskPage) string {
	if len(page.Tasks) == 0 {
		return "is empty"
	}
	lines := []string{"has:"}
	for _, task := range page.Tasks {
		lines = append(lines, fmt.Sprintf("%q of kind %q, %s, due %v, with payload %.80q", task.ID, task.Kind, task.State, task.Due, task.Payload))
	}
	if page.Next != "" {
		lines = append(lines, "and more")
	}
	return strings.Join(lines, "\n\t")
}
