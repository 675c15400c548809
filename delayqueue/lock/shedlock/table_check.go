package shedlock

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/sqlerr"
)

// checkColumns refuses a table in which Java and Go could read one time differently, as
// they do with PostgreSQL's TIMESTAMPTZ. It reports whether the table stores
// lock_until less exactly than to the millisecond.
func (t *table) checkColumns(ctx context.Context) (rounds bool, _ error) {
	types, err := t.columnTypes(ctx)
	if sqlerr.MissingTable(err) {
		return false, fmt.Errorf("%w; name ShedLock's table, or make it with: %s", err, t.statement(t.dialect.create))
	} else if err != nil {
		return false, err
	}
	for _, column := range []string{"name", "lock_until", "locked_at", "locked_by"} {
		if types[column] == "" {
			return false, invalid(fmt.Sprintf("%s has no column %s; name ShedLock's table, or a view of it "+
				"that gives the columns their default names: name, lock_until, locked_at and locked_by", t.name, column))
		}
	}
	for _, column := range []string{"lock_until", "locked_at"} {
		if !t.dialect.timeType.MatchString(types[column]) {
			return false, invalid(fmt.Sprintf("%s.%s has the type %s, so Java and delayq could both hold a lock; "+
				"stop the jobs, give Java usingDbTime(), and then run: %s", t.name, column, types[column], t.statement(t.dialect.alter)))
		}
	}
	digits, err := strconv.Atoi(cmp.Or(t.dialect.timeType.FindStringSubmatch(types["lock_until"])[1], t.dialect.defaultDigits))
	return digits < 3, err
}

// columnTypes returns the server's name for each column's type.
func (t *table) columnTypes(ctx context.Context) (map[string]string, error) {
	rows, err := t.db.QueryContext(ctx, t.statement(t.dialect.columns))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	header, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var name, columnType string
	fields := []any{&name, &columnType}
	for len(fields) < len(header) {
		fields = append(fields, new(sql.RawBytes))
	}
	types := make(map[string]string)
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		types[strings.ToLower(name)] = columnType
	}
	return types, rows.Err()
}

// checkRows refuses a lock whose rows show that it can have two holders.
func (t *table) checkRows(ctx context.Context, name string) error {
	var rows, future int
	err := t.db.QueryRowContext(ctx, t.statement(t.dialect.survey), name).Scan(&rows, &future)
	switch {
	case err != nil:
		return err
	case rows > 1:
		return invalid(t.name + " has several rows for this lock; stop the jobs, keep one row, and make name the table's primary key")
	case future > 0:
		return invalid("its locked_at in " + t.name + " is in the future, so another program writes local times and could hold the lock " +
			"together with delayq; give Java usingDbTime(), and on MySQL the same time_zone as delayq")
	default:
		return nil
	}
}
