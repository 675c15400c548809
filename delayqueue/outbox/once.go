package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// trimEvery is how often a relay looks for old records.
const trimEvery = time.Hour

// Once records in a handler's transaction that the task has taken effect. It reports false if an
// earlier transaction that did so has committed. The handler should then skip its SQL, and go on.
// If another attempt's transaction is still open, Once waits for it.
//
// A task keeps its record through retries, also those of [delayqueue.Queue.Retry]. A new task with
// the same ID does not share it. A relay deletes the record once it is older than
// [RelayOptions.KeepOnce], and its task is no longer in the store.
func Once(ctx context.Context, tx Tx, task *delayqueue.Task) (first bool, err error) {
	if task == nil || task.Origin == "" {
		return false, fail("once", "", fmt.Errorf("%w: the task has no Origin; pass the one that the handler was given", delayqueue.ErrInvalid))
	}
	if err := tx.check(); err != nil {
		return false, fail("once", task.ID, err)
	}
	if _, ok := tx.execer.(*sql.DB); ok {
		return false, fail("once", task.ID, fmt.Errorf("%w: the record would be committed apart from the handler's work; pass a transaction", delayqueue.ErrInvalid))
	}
	insert := fmt.Sprintf(dialects[tx.dialect].insertIfAbsent, "delayq_once (queue, task_id, origin) VALUES (?, ?, ?)")
	inserted, err := tx.exec(ctx, insert, task.Queue, task.ID, task.Origin)
	return inserted == 1, fail("once", task.ID, err)
}

// onceRecord is a row that [Once] has inserted.
type onceRecord struct {
	number            int64
	queue, id, origin string
}

func (r *relay) keepTrimming(ctx context.Context) {
	for {
		if err := r.trim(ctx); err != nil {
			loop.Warn(ctx, r.Logger, "cannot trim the records of Once", err)
		}
		if !retry.Sleep(ctx, min(trimEvery, r.KeepOnce)) {
			return
		}
	}
}

// trim deletes the old records whose tasks can no longer run.
func (r *relay) trim(ctx context.Context) error {
	isOld := fmt.Sprintf("%s < %s - %d", r.table.sql.inserted, r.table.sql.now, r.KeepOnce.Microseconds())
	for after := int64(math.MinInt64); ; {
		records, err := r.table.oldRecords(ctx, after, isOld)
		if err != nil {
			return err
		}
		unused, err := r.withoutTask(ctx, records)
		if err == nil && len(unused) > 0 {
			// A newer record may have taken one of the numbers.
			_, err = r.table.exec(ctx, fmt.Sprintf(r.table.sql.deleteFrom, "delayq_once")+" WHERE "+idIn(unused)+" AND "+isOld)
		}
		if err != nil || len(records) < pageRows {
			return err
		}
		after = records[len(records)-1].number
	}
}

// oldRecords returns the old ones among the next page. Numbers rise with time, so the first page
// that is not all old ends the search, and the table needs no index by time.
func (t *Table) oldRecords(ctx context.Context, after int64, isOld string) (records []onceRecord, err error) {
	var record onceRecord
	var old bool
	query := fmt.Sprintf("SELECT id, queue, task_id, origin, %s FROM delayq_once WHERE id > %d ORDER BY id LIMIT %d", isOld, after, pageRows)
	err = t.query(ctx, query, []any{&record.number, &record.queue, &record.id, &record.origin, &old}, func() {
		if old {
			records = append(records, record)
		}
	})
	return records, err
}

// withoutTask returns the numbers of the records whose tasks are no longer in the store.
func (r *relay) withoutTask(ctx context.Context, records []onceRecord) (numbers []int64, err error) {
	byQueue := make(map[string][]onceRecord)
	for _, record := range records {
		byQueue[record.queue] = append(byQueue[record.queue], record)
	}
	for name, records := range byQueue {
		unused, err := r.withoutTaskIn(ctx, name, records)
		if err != nil && !errors.Is(err, delayqueue.ErrDenied) { // which only keeps that queue's records
			return nil, err
		}
		numbers = append(numbers, unused...)
	}
	return numbers, nil
}

func (r *relay) withoutTaskIn(ctx context.Context, queue string, records []onceRecord) (numbers []int64, err error) {
	l := ledger.New(r.store, layout.NewKeys(r.keyPrefix, queue), ledger.Options{})
	defer l.Close()
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.id
	}
	for task, err := range l.ReadEach(ctx, ids) {
		if err != nil {
			return nil, err
		}
		if task.Origin != records[0].origin {
			numbers = append(numbers, records[0].number)
		}
		records = records[1:]
	}
	return numbers, nil
}
