package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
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
)

// queueAndAction selects more of those columns than any good value has.
var queueAndAction = startOf("queue", 100) + ", " + startOf("action", 100)

// startOf selects the first characters of a column. SQLite would give NULL for those of an empty blob.
func startOf(column string, characters int) string {
	return fmt.Sprintf("COALESCE(substr(%s, 1, %d), '')", column, characters)
}

// row is a waiting row.
type row struct {
	layout.OutboxRow
	queue, action string
	inserted      time.Time
	// request is read from text, which is empty if bytes is past the limit.
	request delayqueue.Request
	text    []byte
	bytes   int64
	// applied says that it has taken effect, and err why it cannot.
	applied bool
	err     error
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
	if r.inserted.Unix() <= 0 {
		return fmt.Errorf("%w: inserted_at is no time after 1970; leave that column out of the insert", delayqueue.ErrInvalid)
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
