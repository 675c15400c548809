package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// statementTimeout ends a statement on a connection that has gone silent.
const statementTimeout = 30 * time.Second

// Table is the outbox of one database. It is safe for concurrent use.
//
// Each of its statements commits by itself. So a process that freezes holds no lock in the database.
type Table struct {
	db      *sql.DB
	dialect Dialect
	sql     phrases
}

// New returns the outbox of a database. It does not touch the database, and never closes it.
func New(db *sql.DB, dialect Dialect) (*Table, error) {
	err := dialect.check()
	if db == nil {
		err = fmt.Errorf("%w: the database is nil", delayqueue.ErrInvalid)
	}
	if err != nil {
		return nil, fail("open", "", err)
	}
	return &Table{db, dialect, dialects[dialect]}, nil
}

// Stats is what an outbox holds.
type Stats struct {
	// Waiting counts the rows that a relay has yet to move, and Failed those that it could not.
	Waiting, Failed int64
	// OldestAge is the time since the oldest waiting row was inserted, or zero if there is none.
	OldestAge time.Duration
}

// Stats counts the rows, with one query that reads them all.
func (t *Table) Stats(ctx context.Context) (stats Stats, err error) {
	var failed bool
	var count, age int64
	query := fmt.Sprintf("SELECT failed, COUNT(*), %s - MIN(%s) FROM delayq_outbox GROUP BY failed", t.sql.now, t.sql.inserted)
	err = t.query(ctx, query, []any{&failed, &count, &age}, func() {
		if failed {
			stats.Failed = count
		} else {
			stats.Waiting, stats.OldestAge = count, max(0, time.Duration(age)*time.Microsecond)
		}
	})
	return stats, fail("stats", "", err)
}

// query scans each row of the answer into columns, and then calls scanned.
func (t *Table) query(ctx context.Context, query string, columns []any, scanned func(), values ...any) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	rows, err := t.db.QueryContext(ctx, t.dialect.bind(query), values...)
	if err != nil {
		return t.dialect.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		scanned()
	}
	return t.dialect.explain(rows.Err())
}

func (t *Table) exec(ctx context.Context, statement string, values ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return t.dialect.Tx(t.db).exec(ctx, statement, values...)
}

// idIn returns the condition that a row has one of some numbers.
func idIn(numbers []int64) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.FormatInt(number, 10)
	}
	return "id IN (" + strings.Join(texts, ", ") + ")"
}
