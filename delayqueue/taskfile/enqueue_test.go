package taskfile_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/taskfile"
)

func TestAnInterruptedLoadGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	store := memory.New()
	defer store.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	const tasks = 40
	file := open(t, "payload,delay\n"+strings.Repeat(strings.Repeat("x", 256<<10)+",1h\n", tasks), taskfile.Options{})

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first, err := file.Enqueue(ctx, q, taskfile.EnqueueOptions{OnProgress: func(int, int) { interrupt() }})
	if !errors.Is(err, context.Canceled) || first.Stored == 0 || first.Stored == tasks || first.Unsettled != 0 {
		t.Fatalf("the first run gave %+v, %v", first, err)
	}
	second, err := file.Enqueue(t.Context(), q, taskfile.EnqueueOptions{Skip: first.Settled})
	if err != nil || first.Stored+second.Stored != tasks {
		t.Fatalf("after %+v the second run gave %+v, %v", first, second, err)
	}
	if page, err := q.List(t.Context(), delayqueue.ListOptions{}); err != nil || len(page.Tasks) != tasks {
		t.Fatalf("the queue has %d tasks, %v; want %d", len(page.Tasks), err, tasks)
	}
}
