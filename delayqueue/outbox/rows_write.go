package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// remove deletes rows that have taken effect.
func (t *Table) remove(ctx context.Context, rows []layout.OutboxRow) error {
	for some := range slices.Chunk(rows, pageRows) {
		if err := t.changeRows(ctx, some, fmt.Sprintf(t.sql.deleteFrom, "delayq_outbox"), nil, "true"); err != nil {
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
	var rows []layout.OutboxRow
	var cases strings.Builder
	var errorTexts []any
	for _, r := range failed {
		rows = append(rows, r.OutboxRow)
		fmt.Fprintf(&cases, " WHEN %d THEN ?", r.Number)
		errorTexts = append(errorTexts, strings.ReplaceAll(state.Shorten(r.err.Error()), "\x00", "\uFFFD")) // PostgreSQL's text cannot hold a zero
	}
	update := fmt.Sprintf(t.sql.update, "delayq_outbox") + " SET failed = true, error = CASE id" + cases.String() + " END"
	return t.changeRows(ctx, rows, update, errorTexts, "failed = false")
}

// changeRows runs a statement on some rows, so that no crash undoes it. It fails if any of them
// still meets the condition unchanged afterwards. A row that another relay has deleted is no error.
func (t *Table) changeRows(ctx context.Context, rows []layout.OutboxRow, statement string, values []any, unchanged string) error {
	where, keys := whereRows(rows)
	changed, err := t.exec(ctx, statement+where+" AND "+t.sql.durably, append(values, keys...)...)
	if err != nil || changed == int64(len(rows)) {
		return err
	}
	var left int64
	err = t.query(ctx, "SELECT COUNT(*) FROM delayq_outbox"+where+" AND "+unchanged, []any{&left}, func() {}, keys...)
	if err == nil && left > 0 {
		return fmt.Errorf("%w: the database left %d rows as they were; let the relay delete and update every row of delayq_outbox, "+
			"past any row security, and connect it to the primary", delayqueue.ErrDenied, left)
	}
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
