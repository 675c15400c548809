package main

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/delayq/delayq/delayqueue/outbox"
)

// schema gives each run of the example the same start.
var schema = []string{
	"DROP TABLE IF EXISTS example_orders",
	"DROP TABLE IF EXISTS example_stock",
	"CREATE TABLE example_orders (id VARCHAR(64) PRIMARY KEY, item VARCHAR(64) NOT NULL, status VARCHAR(8) NOT NULL)",
	"CREATE TABLE example_stock (item VARCHAR(64) PRIMARY KEY, units INTEGER NOT NULL)",
	"INSERT INTO example_stock (item, units) VALUES ('teapot', 10)",
}

var errOutboxInUse = errors.New("the database has another program's outbox, whose tasks the example would take; give it an empty database")

// database is the shop's SQL database.
type database struct {
	*sql.DB
	dialect outbox.Dialect
	// listen is nil if the database cannot announce a commit.
	listen outbox.Listener
}

// makeTables makes the outbox's tables and the shop's. A service would do that in a migration.
func (db *database) makeTables(ctx context.Context) error {
	if db.hasTable(ctx, "delayq_outbox") && !db.hasTable(ctx, "example_stock") {
		return errOutboxInUse
	}
	for _, statement := range append(db.dialect.Schema(), schema...) {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) hasTable(ctx context.Context, name string) bool {
	_, err := db.ExecContext(ctx, "SELECT 1 FROM "+name+" WHERE false")
	return err == nil
}

// transact commits what change does, unless that returns an error.
func (db *database) transact(ctx context.Context, change func(transaction) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // which does nothing after a commit
	if err := change(transaction{db: db, sql: tx, outbox: db.dialect.Tx(tx)}); err != nil {
		return err
	}
	return tx.Commit()
}

// bind turns each ? of a statement into the database's placeholder.
func (db *database) bind(statement string) string {
	for n := 1; db.dialect == outbox.Postgres && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

func (db *database) status(ctx context.Context, order string) (status string, err error) {
	err = db.QueryRowContext(ctx, db.bind("SELECT status FROM example_orders WHERE id = ?"), order).Scan(&status)
	return status, err
}

func (db *database) stock(ctx context.Context, item string) (units int, err error) {
	err = db.QueryRowContext(ctx, db.bind("SELECT units FROM example_stock WHERE item = ?"), item).Scan(&units)
	return units, err
}

// transaction is an open transaction.
type transaction struct {
	db  *database
	sql *sql.Tx
	// outbox is the same transaction, as package outbox takes it.
	outbox outbox.Tx
}

// exec runs a statement, and reports whether it changed a row.
func (tx transaction) exec(ctx context.Context, statement string, values ...any) (changed bool, err error) {
	result, err := tx.sql.ExecContext(ctx, tx.db.bind(statement), values...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
