package picker_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const sharedIndexEntries, helpAfter = 200, time.Second

func sharing(self string, workers []string) *queue {
	q := newQueue()
	q.SetShare(picker.Share{Self: self, Workers: workers, HelpAfter: helpAfter})
	for i := range sharedIndexEntries {
		q.put(layout.NewIndexEntry(start, fmt.Sprint(i)))
	}
	return q
}

func TestEachIndexEntryHasOneOwnerAndMovesOnlyToANewWorker(t *testing.T) {
	check(t, func(t *rapid.T) {
		workers := rapid.SliceOfNDistinct(rapid.StringMatching("[a-z]{3}"), 2, 6, rapid.ID).Draw(t, "workers")
		var all []layout.IndexEntry
		for _, self := range workers {
			own := sharing(self, workers).drain()
			all = append(all, own...)
			before := sharing(self, workers[1:]).drain()
			if self != workers[0] && slices.ContainsFunc(own, func(s layout.IndexEntry) bool { return !slices.Contains(before, s) }) {
				t.Fatalf("%s gained an index entry when %s joined", self, workers[0])
			}
		}
		if slices.Sort(all); !slices.Equal(all, sharing("", nil).index) {
			t.Fatalf("the shares add up to %v", all)
		}
	})
}

func TestAWorkerHelpsWithOverdueIndexEntriesOfOthers(t *testing.T) {
	q := sharing("a", []string{"a", "b"})
	own := len(q.drain())
	if wait := q.next(1).Wait; wait != helpAfter {
		t.Fatalf("the wait is %v, want %v", wait, helpAfter)
	}
	q.now = q.now.Add(helpAfter)
	if helped := len(q.drain()); own == 0 || helped == 0 || own+helped != sharedIndexEntries {
		t.Errorf("took %d of its own and then %d, want %d in all", own, helped, sharedIndexEntries)
	}
}

func TestAMemberThatIsNoWorkerReadsAndTakesNothing(t *testing.T) {
	q := sharing("c", []string{"a", "b"})
	q.now = q.now.Add(time.Hour)
	if got := q.drain(); len(got) > 0 || q.reads > 0 {
		t.Errorf("took %d index entries with %d reads", len(got), q.reads)
	}
}
