package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/delayq/delayq/delayqueue/outbox"
)

// serverPatience is how long the server at a [serverURL] has to give its first answer.
const serverPatience = 4 * time.Second

// serverURL is a setting that names a server other than the store, such as an SQL database.
// Its methods pass on no parser's error, which may quote a password.
type serverURL struct {
	// owner goes before "URL" and "server" in errors.
	owner          string
	flag, variable string
}

// text returns the flag's value, or else the variable's.
func (s serverURL) text(flagValue string) string { return cmp.Or(flagValue, os.Getenv(s.variable)) }

func (s serverURL) parse(flagValue string) (*url.URL, error) {
	text := s.text(flagValue)
	if text == "" {
		return nil, invalid("name %s server with %s or %s", s.owner, s.flag, s.variable)
	}
	u, err := url.Parse(text)
	// A later "@" means that part of a password was taken for the host or the path.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, invalid("%s URL is malformed; percent-encode any / ? # @ or %% in its password", s.owner)
	}
	return u, nil
}

// unreachable explains the failure of a first request, if it failed.
func (s serverURL) unreachable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot connect to %s server; check %s or %s: %w", s.owner, s.flag, s.variable, err)
}

// dialectOf returns the SQL dialect that a URL's scheme stands for, or "".
func dialectOf(scheme string) outbox.Dialect {
	switch scheme {
	case "postgres", "postgresql":
		return outbox.Postgres
	case "mysql", "mariadb":
		return outbox.MySQL
	case "sqlite", "sqlite3":
		return outbox.SQLite
	default:
		return ""
	}
}

// openSQL opens a PostgreSQL or MySQL URL, and does not connect yet. The options are for PostgreSQL.
func (s serverURL) openSQL(u *url.URL, options ...stdlib.OptionOpenDB) (*sql.DB, error) {
	if dialectOf(u.Scheme) == outbox.MySQL {
		return s.openMySQL(u)
	}
	config, err := pgx.ParseConfig(u.String())
	// Without "//", pgx would read the text as keywords, and the server would quote it in an error.
	if err != nil || !strings.HasPrefix(u.String(), u.Scheme+"://") {
		return nil, invalid("write %s URL as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and check its parameters and the files that they name", s.owner)
	}
	return stdlib.OpenDB(*config, options...), nil
}

var mysqlZonePattern = regexp.MustCompile(`^[\w/:+-]+$`)

// openMySQL takes only known parameters: the driver would run any other as SQL.
func (s serverURL) openMySQL(u *url.URL) (*sql.DB, error) {
	malformed := invalid("write %s URL as mysql://USER:PASSWORD@HOST:PORT/DATABASE, with no parameters but tls=true and time_zone=ZONE", s.owner)
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Logger = new(mysql.NopLogger)

	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B")) // a zone's sign is no space
	if err != nil || u.Hostname() == "" {
		return nil, malformed
	}
	for name := range query {
		switch value := query.Get(name); {
		case name == "tls":
			config.TLSConfig = value
		case name == "time_zone" && mysqlZonePattern.MatchString(value):
			config.Params = map[string]string{name: "'" + value + "'"}
		default:
			return nil, malformed
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, malformed
	}
	return sql.OpenDB(connector), nil
}
