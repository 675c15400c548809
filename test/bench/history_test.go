package main

import (
	"maps"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/memory"
)

func TestHistorySeesOnlyLaterWritesToTheBacklog(t *testing.T) {
	ctx, at := t.Context(), target{Prefix: "/bench"}
	q, err := newDelayq(ctx, memory.New(), at)
	if err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	tr := &trial{target: at, queue: q, tally: newTally()}
	if err := tr.storeBacklog(ctx, 3, func(int) (time.Time, string) { return time.Now(), bigGroup }); err != nil {
		t.Fatal(err)
	}
	history, err := tr.startHistory(ctx)
	if err != nil {
		t.Fatal(err)
	}
	cancelled := backlogMark + taskID(1)
	if err := q.(*delayq).queue.Cancel(ctx, cancelled); err != nil {
		t.Fatal(err)
	}
	if err := q.Enqueue(ctx, tr.tally.planOne(time.Now())); err != nil {
		t.Fatal(err)
	}
	// Cancelling puts the record and an index entry, and deletes the entries in due/ and lane/.
	want := map[string]int{cancelled: 4}
	if got, err := history.backlogWrites(ctx); err != nil || !maps.Equal(got, want) {
		t.Errorf("writes = %v (%v), want %v", got, err, want)
	}
}
