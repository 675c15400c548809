package connect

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

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/delayqueue/outbox"
)

// AnswerTimeout is how long the server at a [ServerURL] has to give its first answer.
const AnswerTimeout = 4 * time.Second

// ServerURL is a setting that names a server other than the store, such as an SQL database.
// Its methods pass on no parser's error, which may quote a password.
type ServerURL struct {
	// Owner goes before "URL" and "server" in errors.
	Owner          string
	Flag, Variable string
}

// Text returns the flag's value, or else the variable's.
func (s ServerURL) Text(flagValue string) string { return cmp.Or(flagValue, os.Getenv(s.Variable)) }

// Parse returns the URL that the flag or the variable gives, and fails if neither is set.
func (s ServerURL) Parse(flagValue string) (*url.URL, error) {
	text := s.Text(flagValue)
	if text == "" {
		return nil, failure.Invalid("name %s server with %s or %s", s.Owner, s.Flag, s.Variable)
	}
	u, err := url.Parse(text)
	// A later "@" means that part of a password was taken for the host or the path.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, failure.Invalid("%s URL is malformed; percent-encode any / ? # @ or %% in its password", s.Owner)
	}
	return u, nil
}

// Unreachable explains the failure of a first request, if it failed.
func (s ServerURL) Unreachable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot connect to %s server; check %s or %s: %w", s.Owner, s.Flag, s.Variable, err)
}

// DialectOf returns the SQL dialect that a URL's scheme stands for, or "".
func DialectOf(scheme string) outbox.Dialect {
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

// OpenSQL opens a PostgreSQL or MySQL URL, and does not connect yet. The options are for PostgreSQL.
func (s ServerURL) OpenSQL(u *url.URL, options ...stdlib.OptionOpenDB) (*sql.DB, error) {
	if DialectOf(u.Scheme) == outbox.MySQL {
		return s.openMySQL(u)
	}
	config, err := pgx.ParseConfig(u.String())
	// Without "//", pgx would read the text as keywords, and the server would quote it in an error.
	if err != nil || !strings.HasPrefix(u.String(), u.Scheme+"://") {
		return nil, failure.Invalid("write %s URL as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and check its parameters and the files that they name", s.Owner)
	}
	return stdlib.OpenDB(*config, options...), nil
}

var mysqlZonePattern = regexp.MustCompile(`^[\w/:+-]+$`)

// openMySQL takes only known parameters: the driver would run any other as SQL.
func (s ServerURL) openMySQL(u *url.URL) (*sql.DB, error) {
	malformed := failure.Invalid("write %s URL as mysql://USER:PASSWORD@HOST:PORT/DATABASE, with no parameters but tls=true and time_zone=ZONE", s.Owner)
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
