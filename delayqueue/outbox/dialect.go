package outbox

import (
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/sqlerr"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	// Postgres is PostgreSQL 14 or later.
	Postgres Dialect = "postgres"
	// MySQL is MySQL 8.0.13 or later, or MariaDB 10.2 or later.
	MySQL Dialect = "mysql"
	// SQLite is SQLite 3.32 or later. Open it with a busy timeout, since the relay writes too.
	SQLite Dialect = "sqlite"
)

// ErrNoTable means that the statements of [Dialect.Schema] have not been run.
var ErrNoTable = errors.New("a table of the outbox is missing")

//go:embed schema
var schemas embed.FS

// Schema returns the statements that make the tables, or none for an unknown dialect. Run them
// in order. Running them again changes nothing.
func (d Dialect) Schema() (statements []string) {
	text, err := schemas.ReadFile("schema/" + string(d) + ".sql")
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n\n")
}

// phrases are the parts of statements that differ between databases.
type phrases struct {
	// inserted and now are times, in microseconds since 1970. A row with no valid time gives zero.
	inserted, now string
	requestBytes  string
	// insertIfAbsent is a statement with a %s for what follows INTO.
	insertIfAbsent string
	// update and deleteFrom start a statement on the table %[1]s that names its rows by id.
	update, deleteFrom string
	// durably is a condition that holds, and has the statement synced to disk before it returns.
	durably string
}

var dialects = map[Dialect]phrases{
	Postgres: {
		inserted:       "CASE WHEN isfinite(inserted_at) THEN (extract(epoch FROM inserted_at) * 1000000)::bigint ELSE 0 END",
		now:            "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
		requestBytes:   "octet_length(request)",
		insertIfAbsent: "INSERT INTO %s ON CONFLICT DO NOTHING",
		update:         "UPDATE %[1]s",
		deleteFrom:     "DELETE FROM %[1]s",
		durably:        "set_config('synchronous_commit', 'on', true) = 'on'",
	},
	MySQL: {
		inserted:       "COALESCE(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', inserted_at), 0)",
		now:            "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
		requestBytes:   "LENGTH(request)",
		insertIfAbsent: "INSERT IGNORE INTO %s",
		// Otherwise MySQL may scan a small table, and then waits for each open transaction that has inserted a row.
		update:     "UPDATE %[1]s FORCE INDEX (PRIMARY)",
		deleteFrom: "DELETE %[1]s FROM %[1]s FORCE INDEX (PRIMARY)",
		durably:    "true",
	},
	SQLite: {
		// SQLite's clock drops what is below a millisecond. Rounding up keeps a task from being early.
		inserted:       "COALESCE(CAST(round((julianday(inserted_at) - 2440587.5) * 86400000) AS INTEGER) * 1000 + 999, 0)",
		now:            "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000 + 999",
		requestBytes:   "length(CAST(request AS BLOB))",
		insertIfAbsent: "INSERT INTO %s ON CONFLICT DO NOTHING",
		update:         "UPDATE %[1]s",
		deleteFrom:     "DELETE FROM %[1]s",
		durably:        "true",
	},
}

func (d Dialect) check() error {
	if _, ok := dialects[d]; !ok {
		return fmt.Errorf("%w: the dialect is %.40q, not Postgres, MySQL or SQLite", delayqueue.ErrInvalid, d)
	}
	return nil
}

// bind turns each ? of a statement into the dialect's placeholder.
func (d Dialect) bind(statement string) string {
	if d != Postgres {
		return statement
	}
	var bound strings.Builder
	for i, part := range strings.Split(statement, "?") {
		if i > 0 {
			fmt.Fprintf(&bound, "$%d", i)
		}
		bound.WriteString(part)
	}
	return bound.String()
}

// explain adds the remedy to a driver's error, if there is one.
func (d Dialect) explain(err error) error {
	switch {
	case sqlerr.MissingTable(err):
		return fmt.Errorf("%w; run the SQL that `delayq outbox schema %s` prints: %w", ErrNoTable, d, err)
	case sqlerr.Denied(err):
		return fmt.Errorf("%w: check the database's name, the login and its rights: %w", delayqueue.ErrDenied, err)
	default:
		return err
	}
}
