package delayqueue_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

// sizedRequests returns tasks that are due in the order of their IDs, which start at first.
func sizedRequests(first, count, payloadBytes int) []delayqueue.Request {
	requests, payload := make([]delayqueue.Request, count), make([]byte, payloadBytes)
	for i := range requests {
		requests[i] = delayqueue.Request{ID: fmt.Sprintf("%03d", first+i), Payload: payload}
	}
	return requests
}

func TestReceiveClaimsOnlyWhatFitsInOneAnswer(t *testing.T) {
	t.Parallel()
	onFakeTime(t, func(w *world) {
		next := 0
		take := func() int {
			got, err := w.q.Receive(w.ctx, delayqueue.ReceiveOptions{Max: 100, Wait: time.Second})
			w.check(err)
			for _, d := range got {
				equal(w, "the next task", d.Task.ID, fmt.Sprintf("%03d", next))
				equal(w, "its earlier attempts", len(d.Task.History), 0)
				next++
			}
			equal(w, "the running tasks", int(w.stats().Running), next)
			return len(got)
		}
		w.enqueueAll(sizedRequests(0, 100, 10))
		equal(w, "small tasks", take(), 100)
		w.enqueueAll(sizedRequests(100, 40, delayqueue.MaxPayload))
		synctest.Wait()
		equal(w, "large tasks after small ones", take(), 26) // 16 MiB, if each also had the largest checkpoint
		equal(w, "large tasks after large ones", take(), 7)
		equal(w, "the rest", take(), 7)
	})
}

// waitingStore holds each commit until proceed is closed.
type waitingStore struct {
	backend.Store
	proceed chan struct{}
}

func (s waitingStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	<-s.proceed
	return s.Store.Commit(ctx, changes...)
}

func TestABatchCopiesOnlyAFewLargeTasksAtATime(t *testing.T) {
	onFakeTime(t, func(w *world) {
		store := waitingStore{w.store, make(chan struct{})}
		q, requests := w.open(store, delayqueue.Options{}), sizedRequests(0, 80, delayqueue.MaxPayload)
		results := make(chan []delayqueue.EnqueueResult)
		used := wiretest.Allocated(func() {
			go func() { results <- q.EnqueueBatch(w.ctx, requests) }()
			synctest.Wait()
		})
		if used > 24<<20 {
			w.Errorf("%d bytes were allocated before the first commit had ended", used)
		}
		close(store.proceed)
		for _, result := range <-results {
			w.check(result.Err)
		}
	})
}

func TestImportRefusesALineOfTinyValuesBeforeDecodingIt(t *testing.T) {
	onFakeTime(t, func(w *world) {
		file := `{"type":"delayq-export","version":1}` + "\n" + `{"type":"task","task":{"history":[{}` + strings.Repeat(",{}", 100_000) + "]}}\n"
		var err error
		used := wiretest.Allocated(func() { _, err = w.q.Import(w.ctx, strings.NewReader(file), delayqueue.ImportOptions{}) })
		if w.wantError(err, delayqueue.ErrInvalid); used > 8*len(file) || !strings.Contains(err.Error(), "limit of 17408") {
			w.Errorf("got %v, with %d bytes allocated for a file of %d", err, used, len(file))
		}
	})
}
