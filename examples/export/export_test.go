package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

// crashingStore stores nothing more once its process has crashed.
type crashingStore struct {
	backend.Store
	crashed atomic.Bool
}

func (s *crashingStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if s.crashed.Load() {
		return nil, backend.ErrUnavailable
	}
	return s.Store.Commit(ctx, changes...)
}

func open(t *testing.T, store backend.Store) *delayqueue.Queue {
	t.Helper()
	q, err := delayqueue.New(store, "exports", delayqueue.Options{})
	check(t, err)
	t.Cleanup(func() { _ = q.Close() })
	return q
}

// crashAfterRow runs a replica that writes the page after a row, but never stores its checkpoint.
func crashAfterRow(t *testing.T, store backend.Store, row int) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	crashing := &crashingStore{Store: store}
	check(t, consume(ctx, open(t, crashing), func(ctx context.Context, after int) ([]string, error) {
		if after == row {
			crashing.crashed.Store(true)
			stop()
		}
		return queryOrders(ctx, after)
	}, log.New(t.Output(), "", 0)))
}

func wantRows(t *testing.T, path string, rows int) {
	t.Helper()
	var want strings.Builder
	for row := range rows {
		fmt.Fprintf(&want, "order-%d,paid\n", row+1)
	}
	got, err := os.ReadFile(path)
	check(t, err)
	if string(got) != want.String() {
		t.Fatalf("want each of %d rows once, but the file has:\n%q", rows, got)
	}
}

func TestEachRowIsWrittenOnceDespiteACrash(t *testing.T) {
	for name, c := range map[string]struct {
		crashAfter int
		meanwhile  func(path string) error
		resumesAt  int
	}{
		"before the first checkpoint": {crashAfter: 0, resumesAt: 1},
		"half way":                    {crashAfter: 200, resumesAt: 201},
		"in the last page":            {crashAfter: 400, resumesAt: 401},
		"in the middle of a row":      {crashAfter: 200, resumesAt: 201, meanwhile: func(path string) error { return os.Truncate(path, 3000) }},
		"leaving junk at the end":     {crashAfter: 200, resumesAt: 201, meanwhile: func(path string) error { return os.Truncate(path, 9000) }},
		"losing the file":             {crashAfter: 200, resumesAt: 1, meanwhile: os.Remove},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := memory.New()
				t.Cleanup(func() { _ = store.Close() })
				q, path := open(t, store), filepath.Join(t.TempDir(), "orders.csv")
				task, err := exportOrders.Enqueue(t.Context(), q, export{Path: path}, delayqueue.Request{})
				check(t, err)
				crashAfterRow(t, store, c.crashAfter)
				wantRows(t, path, c.crashAfter+pageSize)
				if c.meanwhile != nil {
					check(t, c.meanwhile(path))
				}

				var out strings.Builder
				var replica sync.WaitGroup
				t.Cleanup(replica.Wait)
				replica.Go(func() { _ = consume(t.Context(), q, queryOrders, log.New(&out, "", 0)) })
				task, err = q.Wait(t.Context(), task.ID)
				check(t, err)
				if task.State != delayqueue.StateDone || task.History[0].Outcome != delayqueue.OutcomeLost {
					t.Errorf("the task is %s after %+v, want done after a lost attempt", task.State, task.History)
				}
				if want := fmt.Sprintf("starts at row %d\n", c.resumesAt); out.String() != want {
					t.Errorf("the second replica says %q, want %q", &out, want)
				}
				wantRows(t, path, orders)
			})
		})
	}
}
