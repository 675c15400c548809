package shedlock_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
	"github.com/delayq/delayq/internal/testing/server"
)

// database is a schema in which each case makes a table of its own.
type database struct {
	*sql.DB
	schema   string
	newStore func(*sql.DB, shedlock.TableOptions) (shedlock.Store, error)
	// now is the UTC time in SQL, and good is a type that holds it.
	now, good string
}

func (d database) exec(t *testing.T, format string, args ...any) {
	t.Helper()
	_, err := d.ExecContext(t.Context(), fmt.Sprintf(format, args...))
	check(t, err)
}

// table makes a table with these columns, and locked_by.
func (d database) table(t *testing.T, columns string) (name string, store shedlock.Store) {
	t.Helper()
	name = d.schema + ".Locks_" + rand.Text()
	d.exec(t, "CREATE TABLE %s (%s, locked_by VARCHAR(255))", name, columns)
	store, err := d.newStore(d.DB, shedlock.TableOptions{Table: name})
	check(t, err)
	return name, store
}

func columns(lockUntil, lockedAt string) string {
	return fmt.Sprintf("name VARCHAR(64) PRIMARY KEY, lock_until %s, locked_at %s", lockUntil, lockedAt)
}

func mustRun(t *testing.T, store shedlock.Store, name string, options lock.Options) {
	t.Helper()
	check(t, shedlock.Run(t.Context(), store, name, options, func(context.Context, int64) error { return nil }))
}

// wantRefusal returns the error's text. It waits, to show that a refusal ends the wait.
func wantRefusal(t *testing.T, store shedlock.Store, words string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := shedlock.Acquire(ctx, store, "report", lock.Options{})
	if wantError(t, err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %q in it", err, words)
	}
	return err.Error()
}

func postgresTables(t *testing.T, s server.Server) {
	d := database{openDB(t, "pgx", s.URL()), "other", shedlock.Postgres, "timezone('utc', now())", "TIMESTAMP"}
	d.exec(t, "CREATE SCHEMA other; CREATE DOMAIN plain AS TIMESTAMP(3); CREATE DOMAIN zoned AS TIMESTAMPTZ")
	d.runCases(t, []string{"TIMESTAMP", "TIMESTAMP(3)", "TIMESTAMP(0)", "plain"}, map[string]string{
		"TIMESTAMPTZ": "timestamp with time zone", "TIMESTAMPTZ(3)": "timestamp(3) with time zone",
		"zoned": "timestamp with time zone", "DATE": "date", "TEXT": "text",
	})
	t.Run("a_jvm_in_shanghai_keeps_its_lock_in_a_zoned_table", func(t *testing.T) {
		name, store := d.table(t, columns("TIMESTAMPTZ", "TIMESTAMPTZ"))
		d.exec(t, "BEGIN; SET LOCAL timezone = 'Asia/Shanghai'; INSERT INTO %s VALUES ('report', %s + INTERVAL '1' HOUR, %[2]s, 'jvm'); COMMIT", name, d.now)
		wantRefusal(t, store, "with time zone")
	})
}

func mariaDBTables(t *testing.T, s server.Server) {
	d := database{openDB(t, "mysql", mysqlDSN(s)), "other", shedlock.MySQL, "UTC_TIMESTAMP(3)", "DATETIME(3)"}
	d.exec(t, "CREATE DATABASE other")
	d.runCases(t, []string{"TIMESTAMP(3)", "TIMESTAMP", "DATETIME(6)", "DATETIME"}, map[string]string{
		"DATE": "date", "TIME(3)": "time(3)", "BIGINT": "bigint", "VARCHAR(30)": "varchar(30)",
	})
	t.Run("the_advised_table_ignores_the_connections_zone", func(t *testing.T) {
		east, west := openDB(t, "mysql", mysqlDSN(s)+"?time_zone='%2B02:00'"), openDB(t, "mysql", mysqlDSN(s)+"?time_zone='-05:00'")
		store, err := shedlock.MySQL(west, shedlock.TableOptions{})
		check(t, err)
		if !mysqlJDBC(east).lock(t, "zones") {
			t.Fatal("Java did not win a free lock")
		}
		_, err = shedlock.Try(t.Context(), store, "zones", lock.Options{})
		wantError(t, err, lock.ErrHeld)
	})
}

// runCases takes the types that can hold a time, and the others with the server's names for them.
func (d database) runCases(t *testing.T, accepted []string, refused map[string]string) {
	for _, columnType := range accepted {
		t.Run("a_lock_never_ends_early_in_"+columnType, func(t *testing.T) {
			name, store := d.table(t, columns(columnType, columnType))
			for quarter := range 4 { // some of them are rounded down, whatever the clock says
				var from string
				check(t, d.QueryRowContext(t.Context(), "SELECT CONCAT("+d.now+")").Scan(&from))
				fraction := time.Duration(quarter) * time.Second / 4
				mustRun(t, store, fmt.Sprint(quarter), lock.Options{AtLeast: time.Hour + fraction})
				var until string
				check(t, d.QueryRowContext(t.Context(), fmt.Sprintf("SELECT CONCAT(lock_until) FROM %s WHERE name = '%d'", name, quarter)).Scan(&until))
				if kept := parseTime(t, until).Sub(parseTime(t, from)); kept < time.Hour+fraction-time.Millisecond {
					t.Errorf("the lock is kept for %v, want %v", kept, time.Hour+fraction)
				}
			}
		})
	}
	for columnType, told := range refused {
		for column, definitions := range map[string]string{"lock_until": columns(columnType, d.good), "locked_at": columns(d.good, columnType)} {
			t.Run(column+"_is_refused_as_"+columnType, func(t *testing.T) {
				_, store := d.table(t, definitions)
				_, remedy, _ := strings.Cut(wantRefusal(t, store, column+" has the type "+told), "then run: ")
				d.exec(t, "%s", remedy)
				mustRun(t, store, "report", lock.Options{})
			})
		}
	}
	t.Run("a_table_with_no_key_has_one_holder", func(t *testing.T) {
		name, store := d.table(t, "name VARCHAR(64), lock_until "+d.good+", locked_at "+d.good)
		d.exec(t, "INSERT INTO %s VALUES ('report', %s + INTERVAL '1' HOUR, %[2]s, 'jvm')", name, d.now)
		wantRefusal(t, store, "primary key")
	})
	t.Run("a_renamed_column_is_named_and_works_through_a_view", func(t *testing.T) {
		name, store := d.table(t, "name VARCHAR(64) PRIMARY KEY, ends "+d.good+", locked_at "+d.good)
		wantRefusal(t, store, "no column lock_until")
		d.exec(t, "CREATE VIEW %s_view AS SELECT name, ends AS lock_until, locked_at, locked_by FROM %[1]s", name)
		store, err := d.newStore(d.DB, shedlock.TableOptions{Table: name + "_view"})
		check(t, err)
		mustRun(t, store, "report", lock.Options{})
		mustRun(t, store, "report", lock.Options{AtLeast: time.Hour})
		_, err = shedlock.Try(t.Context(), store, "report", lock.Options{})
		wantError(t, err, lock.ErrHeld)
	})
	t.Run("a_row_in_an_eastern_local_time_is_refused", func(t *testing.T) {
		name, store := d.table(t, columns(d.good, d.good))
		d.exec(t, "INSERT INTO %s VALUES ('report', %s + INTERVAL '9' HOUR, %[2]s + INTERVAL '8' HOUR, 'jvm')", name, d.now)
		wantRefusal(t, store, "usingDbTime")
		mustRun(t, store, "another", lock.Options{})
	})
}

func parseTime(t *testing.T, text string) time.Time {
	parsed, err := time.Parse(time.DateTime, text)
	check(t, err)
	return parsed
}
