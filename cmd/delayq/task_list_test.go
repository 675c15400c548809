package main

import (
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue"
)

func TestListPrintsItsLimitInOneTableThoughPagesAreShort(t *testing.T) {
	store := memory.New()
	defer store.Close()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	for i := range 12 {
		request := delayqueue.Request{ID: strings.Repeat("a", i+1), Kind: "large", Payload: []byte(strings.Repeat("\xff", delayqueue.MaxPayload))}
		if _, err := q.Enqueue(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}

	var out strings.Builder
	count, err := printTasks(t.Context(), output.New(&out, false), q, delayqueue.Filter{}, 11)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if err != nil || count != 11 || len(lines) != 12 {
		t.Fatalf("printed %d tasks, %v:\n%s", count, err, &out)
	}
	if strings.Index(lines[0], "KIND") != strings.Index(lines[11], "large") {
		t.Errorf("the columns are not aligned:\n%s", &out)
	}
}
