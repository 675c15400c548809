package shedlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"
)

// TableOptions say where ShedLock's rows are. The zero value is ShedLock's default.
type TableOptions struct {
	// Table is an unquoted name, with a schema or without: "shedlock" by default.
	Table string
}

// Postgres returns the locks in a PostgreSQL table. Its times must be TIMESTAMP: taking a
// lock in a table with TIMESTAMPTZ fails with [delayqueue.ErrInvalid].
func Postgres(db *sql.DB, options TableOptions) (Store, error) {
	return newTable(db, postgres, options)
}

// MySQL returns the locks in a MySQL or MariaDB table. Its times must be DATETIME or
// TIMESTAMP. With TIMESTAMP the connections must have the same time_zone as Java's,
// since the server converts by it.
func MySQL(db *sql.DB, options TableOptions) (Store, error) {
	return newTable(db, mysql, options)
}

var tablePattern = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}$`)

type table struct {
	db      *sql.DB
	name    string
	dialect dialect
	// rounds says that the last take found a lock_until that does not keep milliseconds.
	rounds atomic.Bool
}

func newTable(db *sql.DB, d dialect, options TableOptions) (Store, error) {
	name := cmp.Or(options.Table, "shedlock")
	switch {
	case db == nil:
		return nil, invalid("the database is nil")
	case !tablePattern.MatchString(name):
		return nil, invalid(`a table is NAME or SCHEMA.NAME, each 1 to 63 letters, digits and "_", with no digit first`)
	}
	return &table{db: db, name: name, dialect: d}, nil
}

// sign cuts the owner short enough for the token to fit locked_by.
func (*table) sign(owner string) string { return fmt.Sprintf("%.200s:%s", owner, rand.Text()) }

// take checks the table each time, since it can be altered while a program runs. It reads
// the holder back, since a MySQL connection may count a row that it found and left alone
// as affected.
func (t *table) take(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	rounds, err := t.checkColumns(ctx)
	if err != nil {
		return false, err
	}
	t.rounds.Store(rounds)
	changed, err := affected(t.db.ExecContext(ctx, t.statement(t.dialect.take), name, t.lifetime(ttl), holder))
	if missingKey(err) {
		return false, invalid(t.name + " could have several rows for a lock; make name the table's primary key")
	} else if err != nil {
		return false, err
	}
	if err := t.checkRows(ctx, name); err != nil || !changed {
		return false, err
	}
	return t.holds(ctx, name, holder)
}

func (t *table) holds(ctx context.Context, name, holder string) (bool, error) {
	var rows int
	err := t.db.QueryRowContext(ctx, t.statement(t.dialect.holds), name, holder).Scan(&rows)
	return rows > 0, err
}

// expire looks again if no row changed, since MySQL may not count a row that had
// the new value already.
func (t *table) expire(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	changed, err := affected(t.db.ExecContext(ctx, t.statement(t.dialect.expire), t.lifetime(ttl), name, holder))
	if changed || err != nil {
		return changed, err
	}
	return t.holds(ctx, name, holder)
}

// lifetime is ttl in milliseconds, and a second more if the column would round it.
func (t *table) lifetime(ttl time.Duration) int64 {
	if ttl > 0 && t.rounds.Load() {
		ttl += time.Second
	}
	return milliseconds(ttl)
}

func (t *table) statement(format string) string { return fmt.Sprintf(format, t.name) }

func affected(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
