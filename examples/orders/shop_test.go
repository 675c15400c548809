package main

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

const (
	order, laterOrder = "42", "43"
	item              = "teapot"
	fullStock         = 10
)

func TestUnpaidOrderClosesAfterAnyDelay(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{0, time.Nanosecond, time.Millisecond, 1500 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			ctx, s := newShop(t, delay)
			// The shop is already at work, as in a service.
			worked := make(chan error, 1)
			go func() { worked <- workUntilDone(ctx, s, taskID(kindRestock, order)) }()
			placed := time.Now()
			check(t, errors.Join(s.place(ctx, order, item), <-worked))

			want(t, s, "closed", fullStock)
			if waited := getTask(t, s, kindClose).Due.Sub(placed); waited < delay {
				t.Errorf("the closing was due after %v, want %v at least", waited, delay)
			}
			if err := s.pay(ctx, order); !errors.Is(err, errNotPayable) {
				t.Errorf("a late payment gave %v, want %v", err, errNotPayable)
			}
		})
	}
}

func TestPaymentCancelsTheTask(t *testing.T) {
	ctx, s := newShop(t, time.Hour)
	check(t, s.place(ctx, order, item))
	check(t, s.pay(ctx, order))
	moveRows(ctx, t, s)

	want(t, s, "paid", fullStock-1)
	if got := getTask(t, s, kindClose).State; got != delayqueue.StateCancelled {
		t.Errorf("the task is %s, want it cancelled", got)
	}
}

func TestPaymentWinsAgainstACloseThatHasStarted(t *testing.T) {
	ctx, s := newShop(t, time.Hour)
	check(t, s.place(ctx, order, item))
	moveRows(ctx, t, s)
	closing := getTask(t, s, kindClose)
	check(t, s.pay(ctx, order))
	check(t, s.closeIfUnpaid(ctx, closing))

	want(t, s, "paid", fullStock-1)
	wantRows(t, s, 1) // the cancel, and no restock
}

func TestRolledBackOrderHasNoTask(t *testing.T) {
	ctx, s := newShop(t, 0)
	if err := s.place(ctx, order, "kettle"); !errors.Is(err, errSoldOut) {
		t.Fatalf("place gave %v, want %v", err, errSoldOut)
	}
	moveRows(ctx, t, s)

	if status, err := s.db.status(ctx, order); !errors.Is(err, sql.ErrNoRows) {
		t.Errorf("the order is %q (%v), want none", status, err)
	}
	if task, err := s.queue.Get(ctx, taskID(kindClose, order)); !errors.Is(err, delayqueue.ErrNotFound) {
		t.Errorf("the task is %v (%v), want none", task, err)
	}
}

func TestSecondDeliveryHasNoEffect(t *testing.T) {
	ctx, s := newShop(t, 0)
	check(t, s.place(ctx, order, item))
	check(t, workUntilDone(ctx, s, taskID(kindRestock, order)))
	rows := countRows(t, s)
	check(t, s.closeIfUnpaid(ctx, getTask(t, s, kindClose)))
	_, err := s.queue.Retry(ctx, taskID(kindRestock, order))
	check(t, err)
	check(t, s.queue.Consume(ctx, delayqueue.HandlerFunc(s.restock), delayqueue.ConsumeOptions{Count: 1}))
	if got := getTask(t, s, kindRestock); got.State != delayqueue.StateDone || len(got.History) != 2 {
		t.Fatalf("the task is %s after %d attempts, want it done after 2", got.State, len(got.History))
	}

	want(t, s, "closed", fullStock)
	wantRows(t, s, rows) // no second restock
}

// newShop makes the test parallel, and returns a shop on SQLite that is not at work yet.
func newShop(t *testing.T, payWithin time.Duration) (context.Context, *shop) {
	t.Helper()
	t.Parallel()
	ctx := withDeadline(t)
	db, err := connect("", t.TempDir())
	check(t, err)
	store := memory.New()
	q, err := delayqueue.New(store, "orders", delayqueue.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(q.Close(), store.Close(), db.Close())) })
	check(t, db.makeTables(ctx))
	return ctx, &shop{db: db, store: store, queue: q, payWithin: payWithin}
}

// moveRows works until the rows so far have reached the queue, which a later order shows.
func moveRows(ctx context.Context, t *testing.T, s *shop) {
	t.Helper()
	impatient := *s
	impatient.payWithin = 0
	check(t, impatient.place(ctx, laterOrder, item))
	check(t, workUntilDone(ctx, s, taskID(kindRestock, laterOrder)))
}

func getTask(t *testing.T, s *shop, kind string) *delayqueue.Task {
	t.Helper()
	task, err := s.queue.Get(t.Context(), taskID(kind, order))
	check(t, err)
	return task
}

func want(t *testing.T, s *shop, status string, stock int) {
	t.Helper()
	gotStatus, statusErr := s.db.status(t.Context(), order)
	gotStock, stockErr := s.db.stock(t.Context(), item)
	check(t, errors.Join(statusErr, stockErr))
	if gotStatus != status || gotStock != stock {
		t.Errorf("the order is %s with %d in stock, want %s with %d", gotStatus, gotStock, status, stock)
	}
}

// countRows counts the outbox's rows for the order. A relay that has just stopped may have left one.
func countRows(t *testing.T, s *shop) (rows int) {
	t.Helper()
	check(t, s.db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM delayq_outbox WHERE request LIKE ?", "%/"+order+`"%`).Scan(&rows))
	return rows
}

func wantRows(t *testing.T, s *shop, rows int) {
	t.Helper()
	if got := countRows(t, s); got != rows {
		t.Errorf("the outbox has %d rows for the order, want %d", got, rows)
	}
}

func withDeadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
