package main

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

var databaseURL = connect.ServerURL{Owner: "the database's", Flag: "--database", Variable: "DELAYQ_DATABASE"}

// databaseFlag names the database that holds an outbox.
type databaseFlag struct{ url string }

// outboxDatabase is a database that has answered.
type outboxDatabase struct {
	db      *sql.DB
	dialect outbox.Dialect
	table   *outbox.Table
}

func (f *databaseFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(parse.Into(&f.url, parse.NonEmpty), "database", "the postgres:// or mysql:// `URL` of the outbox's database (default $DELAYQ_DATABASE)")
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
	connecting, cancel := context.WithTimeout(cmd.Context(), connect.AnswerTimeout)
	defer cancel()
	if err := d.db.PingContext(connecting); err != nil {
		return databaseURL.Unreachable(err)
	}

	err = work(cmd.Context(), d)
	if errors.Is(err, delayqueue.ErrDenied) {
		return failure.WithAdvice(err, "Check the login and its rights.") // the advice for that cause is only about --store
	}
	return err
}

func (f *databaseFlag) open() (d outboxDatabase, err error) {
	u, err := databaseURL.Parse(f.url)
	if err != nil {
		return d, err
	}
	switch d.dialect = connect.DialectOf(u.Scheme); {
	case d.dialect == outbox.SQLite || u.Scheme == "file":
		return d, failure.Invalid("this command has no SQLite driver; SQLite is for the Go call, (*outbox.Table).Relay in your own program")
	case d.dialect == "":
		return d, failure.Invalid("the database's URL must begin with postgres://, mysql:// or mariadb://")
	}
	// pgx would ping a connection that has been idle for a second, and so double an idle relay's queries.
	d.db, err = databaseURL.OpenSQL(u, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }))
	return d, err
}
