package index_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/index"
	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

func followTasks(q *consumertest.Queue) *index.Tasks {
	reads := loop.NewGroup(q.Context(), consumertest.Silent)
	q.Cleanup(reads.Stop)
	tasks := index.NewTasks(q.Ledger, reads, func() {})
	tasks.SetShare(picker.Share{Self: "a", Workers: []string{"a"}})
	tasks.Follow(q.Join(q.Ledger, "a").Feed)
	return tasks
}

func wantDue(q *consumertest.Queue, tasks *index.Tasks, want ...layout.IndexEntry) []*picker.Pick {
	q.Helper()
	synctest.Wait()
	picks, _, err := tasks.Take(q.Context(), 10, 0)
	q.Check(err)
	var due []layout.IndexEntry
	for _, pick := range picks {
		due = append(due, pick.IndexEntry)
	}
	consumertest.Equal(q, "what is due", fmt.Sprint(due), fmt.Sprint(want))
	return picks
}

func TestOldAndNewTasksAreHandedOutWhenDue(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		old := q.Enqueue("old", time.Second)
		tasks := followTasks(q)
		wantDue(q, tasks)
		q.Enqueue("moved", time.Second)
		q.Enqueue("moved", time.Hour)
		added := q.Enqueue("added", 2*time.Second)
		time.Sleep(2 * time.Second)
		tasks.PutBack(wantDue(q, tasks, old, added)[1])
		wantDue(q, tasks, added)
	})
}

func TestNothingIsHandedOutDuringAPause(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		tasks := followTasks(q)
		wantDue(q, tasks)
		q.Check(q.Ledger.SetPaused(q.Context(), true))
		indexEntry := q.Enqueue("a", 0)
		wantDue(q, tasks)
		q.Check(q.Ledger.SetPaused(q.Context(), false))
		wantDue(q, tasks, indexEntry)
	})
}

func TestAnOfferCountsOnlyIfItIsNewsToTheIndex(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		tasks := followTasks(q)
		wantDue(q, tasks)
		indexEntry := q.Enqueue("a", 0)
		q.Write(backend.Delete(q.Keys.Due.At(indexEntry)))
		deleted, err := q.Ledger.Revision(q.Context())
		q.Check(err)
		wantDue(q, tasks)
		tasks.Offer(indexEntry, deleted)
		wantDue(q, tasks)
		tasks.Offer(indexEntry, deleted+1)
		wantDue(q, tasks, indexEntry)
	})
}
