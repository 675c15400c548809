package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

const (
	// pageRows is the most rows in one statement. It fills the commits that a queue has in flight.
	pageRows = 512
	// pageBytes ends a page of large requests early.
	pageBytes = 8 << 20
	// smallRequest is the largest request that is read with its page. Larger ones are read one by one.
	smallRequest = pageBytes / pageRows
	// maxRequest has room for the largest payload with every byte escaped. A larger request is never read.
	maxRequest = 4 << 20

	// queueAndAction selects more of those columns than any good value has.
	queueAndAction = "substr(queue, 1, 100), substr(action, 1, 100)"
)

// row is a waiting row.
type row struct {
	layout.OutboxRow
	queue, action string
	inserted      time.Time
	// request is read from text, which is empty if bytes is past the limit.
	request delayqueue.Request
	text    []byte
	bytes   int64
	// err says why it cannot be applied.
	err error
}

// waiting returns the first rows that are committed and have not failed. There is no cursor,
// since one would skip the rows of a transaction that commits late.
func (t *Table) waiting(ctx context.Context) (page []*row, err error) {
	var r row
	var inserted, total int64
	query := fmt.Sprintf(`SELECT id, row_key, %s, %s, %[3]s, CASE WHEN %[3]s <= %d THEN request END
		FROM delayq_outbox WHERE failed = false ORDER BY id LIMIT %d`,
		queueAndAction, t.sql.inserted, t.sql.requestBytes, smallRequest, pageRows)
	err = t.query(ctx, query, []any{&r.Number, &r.Key, &r.queue, &r.action, &inserted, &r.bytes, &r.text}, func() {
		if r.inserted = time.UnixMicro(inserted); total < pageBytes {
			page = append(page, new(r))
		}
		if r.bytes <= maxRequest {
			total += r.bytes
		}
	})
	if err != nil {
		return nil, err
	}
	for i, r := range page {
		if smallRequest < r.bytes && r.bytes <= maxRequest {
			if found, err := t.readText(ctx, r); err != nil || !found {
				return page[:i], err
			}
		}
	}
	return page, nil
}

func (t *Table) readText(ctx context.Context, r *row) (found bool, err error) {
	var key string
	query := fmt.Sprintf("SELECT row_key, request FROM delayq_outbox WHERE id = %d", r.Number)
	err = t.query(ctx, query, []any{&key, &r.text}, func() { found = key == r.Key })
	return found, err
}

// decode sets the row's request, or returns why the row is bad.
func (r *row) decode() (err error) {
	if err := limit.Name("queue", r.queue); err != nil {
		return err
	}
	if r.action != actionEnqueue && r.action != actionCancel {
		return fmt.Errorf(`%w: the action is %q, not %q or %q; to replace a task, enqueue it with "if_exists": "replace"`,
			delayqueue.ErrInvalid, r.action, actionEnqueue, actionCancel)
	}
	if r.bytes > maxRequest {
		return fmt.Errorf("%w: the request is %d bytes, and the limit is %d, with a payload of up to %d; keep large data elsewhere",
			delayqueue.ErrInvalid, r.bytes, maxRequest, delayqueue.MaxPayload)
	}
	if r.request, err = taskjson.Decode(r.text, r.inserted); err == nil && r.action == actionCancel && r.request.ID == "" {
		return errNoID
	}
	return err
}

// remove deletes rows that have taken effect. Once it has returned, no crash brings them back.
func (t *Table) remove(ctx context.Context, rows []layout.OutboxRow) error {
	for some := range slices.Chunk(rows, pageRows) {
		where, keys := whereRows(some)
		if _, err := t.exec(ctx, fmt.Sprintf(t.sql.deleteFrom, "delayq_outbox")+where+" AND "+t.sql.durably, keys...); err != nil {
			return err
		}
	}
	return nil
}

// markFailed stores the errors of up to a page of rows.
func (t *Table) markFailed(ctx context.Context, failed []*row) error {
	if len(failed) == 0 {
		return nil
	}
	var names []layout.OutboxRow
	var cases strings.Builder
	var errorTexts []any
	for _, r := range failed {
		names = append(names, r.OutboxRow)
		fmt.Fprintf(&cases, " WHEN %d THEN ?", r.Number)
		errorTexts = append(errorTexts, strings.ReplaceAll(state.Shorten(r.err.Error()), "\x00", "\uFFFD")) // PostgreSQL's text cannot hold a zero
	}
	where, keys := whereRows(names)
	set := " SET failed = true, error = CASE id" + cases.String() + " END"
	_, err := t.exec(ctx, fmt.Sprintf(t.sql.update, "delayq_outbox")+set+where, append(errorTexts, keys...)...)
	return err
}

// whereRows returns a WHERE clause for some rows, and its values. It names their keys too, so
// that a relay which wakes up late cannot touch a newer row that has one of their numbers.
func whereRows(rows []layout.OutboxRow) (clause string, keys []any) {
	numbers := make([]int64, len(rows))
	for i, r := range rows {
		numbers[i], keys = r.Number, append(keys, r.Key)
	}
	return " WHERE " + idIn(numbers) + " AND row_key IN (?" + strings.Repeat(", ?", len(rows)-1) + ")", keys
}
