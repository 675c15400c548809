package shedlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
	"time"
)

// TableOptions say where ShedLock's rows are. The zero value is ShedLock's default.
type TableOptions struct {
	// Table is an unquoted name, with a schema or without: "shedlock" by default.
	Table string
}

// Postgres returns the locks in a PostgreSQL table.
func Postgres(db *sql.DB, options TableOptions) (Store, error) {
	return newTable(db, postgres, options)
}

// MySQL returns the locks in a MySQL or MariaDB table. The connections must have
// the same time_zone as Java's, since the server converts a TIMESTAMP by it.
func MySQL(db *sql.DB, options TableOptions) (Store, error) {
	return newTable(db, mysql, options)
}

var tablePattern = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?[A-Za-z_]\w{0,62}$`)

type table struct {
	db      *sql.DB
	name    string
	dialect dialect
}

func newTable(db *sql.DB, d dialect, options TableOptions) (Store, error) {
	name := cmp.Or(options.Table, "shedlock")
	switch {
	case db == nil:
		return nil, invalid("the database is nil")
	case !tablePattern.MatchString(name):
		return nil, invalid(`a table is NAME or SCHEMA.NAME, each 1 to 63 letters, digits and "_", with no digit first`)
	}
	return table{db, name, d}, nil
}

// sign cuts the owner short enough for the token to fit locked_by.
func (table) sign(owner string) string { return fmt.Sprintf("%.200s:%s", owner, rand.Text()) }

// take reads the holder back, since a MySQL connection may count a row that it
// found and left alone as affected.
func (t table) take(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	result, err := t.db.ExecContext(ctx, t.statement(t.dialect.take), name, milliseconds(ttl), holder)
	if missingTable(err) {
		return false, fmt.Errorf("%w; name ShedLock's table, or make it with: %s", err, t.statement(t.dialect.create))
	}
	if changed, err := affected(result, err); !changed {
		return false, err
	}
	return t.holds(ctx, name, holder)
}

func (t table) holds(ctx context.Context, name, holder string) (bool, error) {
	var rows int
	err := t.db.QueryRowContext(ctx, t.statement(t.dialect.holds), name, holder).Scan(&rows)
	return rows > 0, err
}

// expire looks again if no row changed, since MySQL may not count a row that had
// the new value already.
func (t table) expire(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	changed, err := affected(t.db.ExecContext(ctx, t.statement(t.dialect.expire), milliseconds(ttl), name, holder))
	if changed || err != nil {
		return changed, err
	}
	return t.holds(ctx, name, holder)
}

func (t table) statement(format string) string { return fmt.Sprintf(format, t.name) }

func affected(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
