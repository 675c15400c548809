// Package pgxoutbox has the parts of package outbox that need the pgx driver of PostgreSQL.
package pgxoutbox

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

// Tx returns a transaction of pgx as package outbox takes it. You still commit it or roll it back.
func Tx(tx pgx.Tx) outbox.Tx { return outbox.Postgres.Tx(execer{tx}) }

type execer struct{ tx pgx.Tx }

func (e execer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	tag, err := e.tx.Exec(ctx, query, args...)
	return driver.RowsAffected(tag.RowsAffected()), err
}

// Listen returns a listener for [outbox.RelayOptions], which uses PostgreSQL's LISTEN. It opens one
// connection of its own, with the settings of db. That must come from pgx's package stdlib: for a
// pgxpool.Pool, call [stdlib.OpenDBFromPool].
func Listen(db *sql.DB) outbox.Listener {
	return func(ctx context.Context, wake func()) error {
		config, err := configOf(ctx, db)
		if err != nil {
			return err
		}
		config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) { wake() }
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close(ctx) }()
		if err = conn.Exec(ctx, "LISTEN delayq_outbox").Close(); err == nil {
			wake() // for the rows that came before
		}
		for err == nil {
			err = conn.WaitForNotification(ctx)
		}
		return err
	}
}

// configOf returns a copy of the settings that db connects with.
func configOf(ctx context.Context, db *sql.DB) (config *pgconn.Config, err error) {
	pooled, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer pooled.Close()
	err = pooled.Raw(func(raw any) error {
		conn, ok := raw.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("%w: the database's connection is a %T; give Listen one from pgx's package stdlib", delayqueue.ErrInvalid, raw)
		}
		config = &conn.Conn().Config().Config
		return nil
	})
	return config, err
}
