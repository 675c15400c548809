package main

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/delayqueue/outbox/pgxoutbox"
)

// errBadURL stands in for a parser's error, which may quote the password.
var errBadURL = errors.New("write -database as postgres://USER:PASSWORD@HOST:PORT/DATABASE, or the same with mysql:// " +
	"and no parameters; percent-encode any / ? # @ or % in the password")

// connect opens the database at a URL. With no URL, it makes a SQLite file in dir.
func connect(address, dir string) (*database, error) {
	if address == "" {
		// The relay writes too, so a writer must wait for its turn and not fail.
		db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)")
		return &database{DB: db, dialect: outbox.SQLite}, err
	}
	u, err := url.Parse(address)
	// A later "@" means that part of the password was taken for the host.
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errBadURL
	}
	switch u.Scheme {
	case "postgres", "postgresql":
		return connectPostgres(u)
	case "mysql", "mariadb":
		return connectMySQL(u)
	default:
		return nil, errBadURL
	}
}

func connectPostgres(u *url.URL) (*database, error) {
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, errBadURL
	}
	db := stdlib.OpenDB(*config)
	return &database{DB: db, dialect: outbox.Postgres, listen: pgxoutbox.Listen(db)}, nil
}

func connectMySQL(u *url.URL) (*database, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	connector, err := mysql.NewConnector(config)
	if err != nil || u.RawQuery != "" {
		return nil, errBadURL
	}
	return &database{DB: sql.OpenDB(connector), dialect: outbox.MySQL}, nil
}
