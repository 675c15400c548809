package httpapi

import (
	"fmt"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func TestQueuesThatAreNoLongerUsedAreClosed(t *testing.T) {
	store := memory.New()
	defer store.Close()
	qs := newQueues(func(name string) (*delayqueue.Queue, error) { return delayqueue.New(store, name, delayqueue.Options{}) })
	defer qs.close()
	borrow := func(name string) *openQueue {
		q, err := qs.borrow(name)
		if err != nil {
			t.Fatal(err)
		}
		return q
	}

	burst := make([]*openQueue, maxOpen+50)
	for i := range burst {
		burst[i] = borrow(fmt.Sprint(i))
	}
	defer qs.giveBack(burst[0])
	for _, q := range burst[1:] {
		qs.giveBack(q)
	}
	qs.giveBack(borrow("new"))
	if len(qs.byName) != maxOpen {
		t.Errorf("%d queues are open, want %d", len(qs.byName), maxOpen)
	}
	for name, want := range map[string]bool{"0": true, "1": false, "51": false, "52": true, "new": true} {
		if got := qs.byName[name] != nil; got != want {
			t.Errorf("queue %s is open: %t, want %t", name, got, want)
		}
	}
}
