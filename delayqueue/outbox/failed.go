package outbox

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"
)

// failedRequestStart is how many characters of its request a [FailedRow] has.
const failedRequestStart = 1000

// FailedRow is a row that the relay could not apply.
type FailedRow struct {
	// Number is the row's column id.
	Number int64  `json:"number"`
	Queue  string `json:"queue"`
	Action string `json:"action"`
	// Request is the first 1,000 characters of the request.
	Request  string    `json:"request"`
	Inserted time.Time `json:"inserted"`
	Error    string    `json:"error"`
}

// Failed yields the rows that have failed, in the order of their inserts. It reads them a page
// at a time, and they may be retried or deleted meanwhile. An error is the last thing that it yields.
func (t *Table) Failed(ctx context.Context) iter.Seq2[FailedRow, error] {
	return func(yield func(FailedRow, error) bool) {
		for after := int64(math.MinInt64); ; {
			page, err := t.failedAfter(ctx, after)
			if err != nil {
				yield(FailedRow{}, fail("list", "", err))
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
				after = row.Number
			}
			if len(page) < pageRows {
				return
			}
		}
	}
}

func (t *Table) failedAfter(ctx context.Context, after int64) (page []FailedRow, err error) {
	var row FailedRow
	var inserted int64
	query := fmt.Sprintf(`SELECT id, %s, %s, %s, COALESCE(error, '')
		FROM delayq_outbox WHERE failed = true AND id > %d ORDER BY id LIMIT %d`,
		queueAndAction, startOf("request", failedRequestStart), t.sql.inserted, after, pageRows)
	err = t.query(ctx, query, []any{&row.Number, &row.Queue, &row.Action, &row.Request, &inserted, &row.Error}, func() {
		row.Inserted = time.UnixMicro(inserted).UTC()
		page = append(page, row)
	})
	return page, err
}

// Retry makes the relay try the failed rows with these numbers again, and returns how many it found. A row
// takes effect after those that have overtaken it, and its delay still counts from its insert.
func (t *Table) Retry(ctx context.Context, numbers ...int64) (int64, error) {
	count, err := t.changeFailed(ctx, fmt.Sprintf(t.sql.update, "delayq_outbox")+" SET failed = false, error = NULL", numbers)
	return count, fail("retry", "", err)
}

// Delete removes some failed rows, and returns how many it found. It leaves a row that is waiting.
func (t *Table) Delete(ctx context.Context, numbers ...int64) (int64, error) {
	count, err := t.changeFailed(ctx, fmt.Sprintf(t.sql.deleteFrom, "delayq_outbox"), numbers)
	return count, fail("delete", "", err)
}

func (t *Table) changeFailed(ctx context.Context, statement string, numbers []int64) (count int64, err error) {
	for some := range slices.Chunk(numbers, pageRows) {
		changed, err := t.exec(ctx, statement+" WHERE failed = true AND "+idIn(some))
		if count += changed; err != nil {
			return count, err
		}
	}
	return count, nil
}
