package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

const kindClose = "close-order"

var (
	errNotPayable = errors.New("the order is not awaiting payment")
	errNoOrder    = errors.New("the order is not committed yet, or never will be")
)

// closeOrder is the payload of a task of kindClose.
type closeOrder struct {
	OrderID string `json:"order_id"`
}

// shop closes the orders that are not paid in time. The table decides what
// becomes of an order, and the queue only says when to look.
type shop struct {
	queue     *delayqueue.Queue
	orders    *table
	payWithin time.Duration
	logger    *slog.Logger
}

// taskID is derived from the order, so that any replica can cancel the task.
func taskID(orderID string) string { return "close/" + orderID }

// place enqueues before it commits the order. A crash in between leaves a task
// with no order, which ends dead; the other way round, it would leave an
// order that never closes.
func (s *shop) place(ctx context.Context, id string) error {
	payload, err := json.Marshal(closeOrder{OrderID: id})
	if err != nil {
		return err
	}
	_, err = s.queue.Enqueue(ctx, delayqueue.Request{ID: taskID(id), Kind: kindClose, Payload: payload, Delay: s.payWithin})
	// A duplicate is from an earlier try at this order, and serves as well.
	if err != nil && !errors.Is(err, delayqueue.ErrDuplicate) {
		return err
	}
	return s.orders.insert(id)
}

// pay commits before it cancels. The cancel only saves work: if it fails, the
// handler finds the order paid and leaves it alone.
func (s *shop) pay(ctx context.Context, id string) error {
	if !s.orders.settle(id, paid) {
		return fmt.Errorf("pay for order %s: %w", id, errNotPayable)
	}
	if err := s.queue.Cancel(ctx, taskID(id)); err != nil {
		s.logger.Warn("task of a paid order not cancelled", "order", id, "err", err)
	}
	return nil
}

// closeIfUnpaid is safe to repeat, and to race with a payment, because the
// update is conditional.
//
// The task can fall due before its order is committed. Success would then leave the
// order open for good, so the attempt fails and is tried again.
func (s *shop) closeIfUnpaid(_ context.Context, _ *delayqueue.Task, payload closeOrder) error {
	if s.orders.status(payload.OrderID) == "" {
		return errNoOrder
	}
	if s.orders.settle(payload.OrderID, closed) {
		s.logger.Info("unpaid order closed", "order", payload.OrderID)
	}
	return nil
}

// consume runs the shop's tasks. Every replica calls it, and one is elected.
func (s *shop) consume(ctx context.Context, options delayqueue.ConsumeOptions) error {
	var mux delayqueue.Mux
	mux.Register(kindClose, delayqueue.JSON(s.closeIfUnpaid))
	return s.queue.Consume(ctx, &mux, options)
}
