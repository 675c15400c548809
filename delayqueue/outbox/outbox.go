// Package outbox ties tasks to transactions of your SQL database. [Enqueue] and [Cancel] insert a
// row in your transaction, and [Table.Relay] moves the committed rows to their queues. [Once] is
// for the other direction: it makes a handler's transaction take effect only once.
//
// A committed row takes effect exactly once, as long as neither the database nor the store forgets
// a write that it has acknowledged. Rows for one task take effect in the order of their inserts,
// if they are in one transaction, or the first was committed before the second was inserted.
// A row that cannot be applied is kept with its error, and blocks no other.
//
// It works on PostgreSQL, MySQL, MariaDB and SQLite, and links no driver. For pgx's own
// transactions, and for a relay that wakes at once on PostgreSQL, see package pgxoutbox.
package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/google/uuid"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

// The actions of a row.
const (
	actionEnqueue = "enqueue"
	actionCancel  = "cancel"
)

// Execer is the part of a [*sql.Tx] that this package uses.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Tx is your open transaction. Make one with [Dialect.Tx].
type Tx struct {
	dialect Dialect
	execer  Execer
}

// Tx wraps your transaction for [Enqueue], [Cancel] and [Once]. You still commit it or roll it back.
func (d Dialect) Tx(tx Execer) Tx { return Tx{d, tx} }

// Enqueue inserts a row that enqueues a task once the transaction has committed. It returns the
// task's ID, which is a UUID unless the request has one. A Delay counts from the insert.
//
// It fails with [delayqueue.ErrInvalid] for a bad name or request, and then inserts nothing. It
// cannot know whether the ID is taken. If it is, the request's IfExists decides, and a row that is
// refused is kept as failed.
func Enqueue(ctx context.Context, tx Tx, queue string, r delayqueue.Request) (id string, err error) {
	if r.ID == "" {
		r.ID = uuid.Must(uuid.NewV7()).String()
	}
	if err := tx.insert(ctx, queue, actionEnqueue, r); err != nil {
		return "", fail("enqueue", r.ID, err)
	}
	return r.ID, nil
}

// Cancel inserts a row that cancels a task once the transaction has committed. It does nothing to
// a task that is absent or finished by then. If the task is running, the row is kept as failed.
func Cancel(ctx context.Context, tx Tx, queue, id string) error {
	if id == "" {
		return fail("cancel", id, errNoID)
	}
	return fail("cancel", id, tx.insert(ctx, queue, actionCancel, delayqueue.Request{ID: id}))
}

var errNoID = fmt.Errorf("%w: a cancel needs the task's ID", delayqueue.ErrInvalid)

func (tx Tx) insert(ctx context.Context, queue, action string, r delayqueue.Request) error {
	if err := cmp.Or(tx.check(), limit.Name("queue", queue), r.Validate()); err != nil {
		return err
	}
	request, err := taskjson.Encode(r)
	if err != nil {
		return err
	}
	_, err = tx.exec(ctx, "INSERT INTO delayq_outbox (queue, action, request) VALUES (?, ?, ?)", queue, action, string(request))
	return err
}

func (tx Tx) check() error {
	if tx.execer == nil {
		return fmt.Errorf("%w: the transaction is nil; pass one such as outbox.Postgres.Tx(tx)", delayqueue.ErrInvalid)
	}
	return tx.dialect.check()
}

// exec runs a statement that has a ? for each value, and returns how many rows it changed.
func (tx Tx) exec(ctx context.Context, statement string, values ...any) (int64, error) {
	result, err := tx.execer.ExecContext(ctx, tx.dialect.bind(statement), values...)
	if err != nil {
		return 0, tx.dialect.explain(err)
	}
	return result.RowsAffected()
}

// fail wraps err, unless it is nil.
func fail(op, id string, err error) error {
	if err == nil {
		return nil
	}
	return &delayqueue.Error{Op: "outbox " + op, ID: id, Err: err}
}
