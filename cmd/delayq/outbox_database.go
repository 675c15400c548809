package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

var databaseURL = serverURL{owner: "the database's", flag: "--database", variable: "DELAYQ_DATABASE"}

// databaseFlag names the database that holds an outbox.
type databaseFlag struct{ url string }

// outboxDatabase is a database that has answered.
type outboxDatabase struct {
	db      *sql.DB
	dialect outbox.Dialect
	table   *outbox.Table
}

func (f *databaseFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&f.url, nonEmpty), "database", "the postgres:// or mysql:// `URL` of the outbox's database (default $DELAYQ_DATABASE)")
}

// with runs work once the database has answered.
func (f *databaseFlag) with(cmd *cobra.Command, work func(context.Context, outboxDatabase) error) error {
	d, err := f.open()
	if err != nil {
		return err
	}
	defer d.db.Close()
	if d.table, err = outbox.New(d.db, d.dialect); err != nil {
		return err
	}
	reaching, cancel := context.WithTimeout(cmd.Context(), serverPatience)
	defer cancel()
	if err := d.db.PingContext(reaching); err != nil {
		return databaseURL.unreachable(err)
	}

	err = work(cmd.Context(), d)
	if errors.Is(err, delayqueue.ErrDenied) {
		return advisedError{err, "Check the login and its rights."} // the advice for that cause is only about --store
	}
	return err
}

func (f *databaseFlag) open() (d outboxDatabase, err error) {
	u, err := databaseURL.parse(f.url)
	if err != nil {
		return d, err
	}
	switch d.dialect = dialectOf(u.Scheme); {
	case d.dialect == outbox.SQLite || u.Scheme == "file":
		return d, invalid("this command has no SQLite driver; SQLite is for the Go call, (*outbox.Table).Relay in your own program")
	case d.dialect == "":
		return d, invalid("the database's URL must begin with postgres://, mysql:// or mariadb://")
	}
	// pgx would ping a connection that has been idle for a second, and so double an idle relay's queries.
	d.db, err = databaseURL.openSQL(u, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }))
	return d, err
}
