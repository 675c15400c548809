package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

// The kinds of task. The payload of each is its order's ID.
const (
	kindClose   = "close"
	kindRestock = "restock"
)

var (
	errSoldOut    = errors.New("the item is sold out")
	errNotPayable = errors.New("the order is not awaiting payment")
)

// shop closes the orders that are not paid in time, and puts their items back in stock.
// The database decides what becomes of an order, and the queue only says when to look.
type shop struct {
	db        *database
	store     backend.Store
	queue     *delayqueue.Queue
	payWithin time.Duration
}

// taskID is derived from the order, so that any replica can cancel the task.
func taskID(kind, order string) string { return kind + "/" + order }

// enqueue adds a task to a transaction. The task reaches the queue only after the commit,
// so its handler finds the order however short the delay is.
func (s *shop) enqueue(ctx context.Context, tx transaction, kind, order string, delay time.Duration) error {
	request := delayqueue.Request{ID: taskID(kind, order), Kind: kind, Payload: []byte(order), Delay: delay}
	_, err := outbox.Enqueue(ctx, tx.outbox, s.queue.Name(), request)
	return err
}

// place stores an order and the task that closes it, and takes its item from the stock.
// Either all of that happens, or none of it.
func (s *shop) place(ctx context.Context, order, item string) error {
	return s.db.transact(ctx, func(tx transaction) error {
		if _, err := tx.exec(ctx, "INSERT INTO example_orders (id, item, status) VALUES (?, ?, 'unpaid')", order, item); err != nil {
			return err
		}
		if err := s.enqueue(ctx, tx, kindClose, order, s.payWithin); err != nil {
			return err
		}
		taken, err := tx.exec(ctx, "UPDATE example_stock SET units = units - 1 WHERE item = ? AND units > 0", item)
		if err == nil && !taken {
			return errSoldOut
		}
		return err
	})
}

// settle gives an unpaid order its final status, and reports whether it did. If a payment
// and a close race, the condition lets only one of them win.
func settle(ctx context.Context, tx transaction, order, status string) (bool, error) {
	return tx.exec(ctx, "UPDATE example_orders SET status = ? WHERE id = ? AND status = 'unpaid'", status, order)
}

// pay marks an order as paid, and cancels its closing.
//
// The cancel only saves work, and is worth it because most orders are paid long before their
// time. If it comes too late, the handler finds the order paid and leaves it alone. If it meets
// the task while that runs, the outbox keeps it as a failed row, which is safe to delete.
// Leave the cancel out if most payments come at the last moment.
func (s *shop) pay(ctx context.Context, order string) error {
	return s.db.transact(ctx, func(tx transaction) error {
		paid, err := settle(ctx, tx, order, "paid")
		if err != nil {
			return err
		}
		if !paid {
			return errNotPayable
		}
		return outbox.Cancel(ctx, tx.outbox, s.queue.Name(), taskID(kindClose, order))
	})
}

// closeIfUnpaid is safe to repeat as it is, because an order is settled only once. It leaves
// the stock to a task of its own, so that closing never waits for a popular item's row.
func (s *shop) closeIfUnpaid(ctx context.Context, task *delayqueue.Task) error {
	order := string(task.Payload)
	return s.db.transact(ctx, func(tx transaction) error {
		if closed, err := settle(ctx, tx, order, "closed"); err != nil || !closed {
			return err
		}
		return s.enqueue(ctx, tx, kindRestock, order, 0)
	})
}

// restock puts a closed order's item back. A task can be delivered twice, and adding twice
// would be wrong, so Once records the task in the same transaction.
func (s *shop) restock(ctx context.Context, task *delayqueue.Task) error {
	const putBack = "UPDATE example_stock SET units = units + 1 WHERE item = (SELECT item FROM example_orders WHERE id = ?)"
	return s.db.transact(ctx, func(tx transaction) error {
		if first, err := outbox.Once(ctx, tx.outbox, task); err != nil || !first {
			return err
		}
		_, err := tx.exec(ctx, putBack, string(task.Payload))
		return err
	})
}

// work moves the outbox's rows to the queue and runs the tasks, until ctx ends.
// Every replica calls it, and one is elected for each of the two jobs.
func (s *shop) work(ctx context.Context, logger *slog.Logger) error {
	table, err := outbox.New(s.db.DB, s.db.dialect)
	if err != nil {
		return err
	}
	// On PostgreSQL a commit wakes the relay. Elsewhere it looks for rows once a second.
	options := outbox.RelayOptions{Listen: s.db.listen, Logger: logger}
	var mux delayqueue.Mux
	mux.Register(kindClose, delayqueue.HandlerFunc(s.closeIfUnpaid))
	mux.Register(kindRestock, delayqueue.HandlerFunc(s.restock))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return table.Relay(ctx, s.store, options) })
	group.Go(func() error { return s.queue.Consume(ctx, &mux, delayqueue.ConsumeOptions{}) })
	return group.Wait()
}
