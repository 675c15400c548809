package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/server"
)

func TestOnEachDatabase(t *testing.T) {
	t.Parallel()
	const want = `order 1001 placed, to be paid within 1s
order 1002 placed, to be paid within 1s
order 1001 is paid
order 1002 is closed
teapots in stock: 9
`
	for name, start := range map[string]func(testing.TB) string{
		"SQLite":     func(testing.TB) string { return "" },
		"PostgreSQL": func(t testing.TB) string { return server.Postgres(t).URL() },
		"MariaDB":    func(t testing.TB) string { return server.MariaDB(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := start(t)
			var out strings.Builder
			check(t, run(withDeadline(t), address, &out))
			if got := out.String(); got != want {
				t.Errorf("output:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestBadURLIsRefusedWithoutQuotingIt(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"shop.db",
		"oracle://user:secret@127.0.0.1/shop",
		"postgres://user:secret%@127.0.0.1/shop",
		"postgres://user:12/secret@127.0.0.1/shop",
		"postgres://user:secret@127.0.0.1/shop?sslmode=maybe",
		"mysql://user:secret@127.0.0.1/shop?tls=true",
	} {
		// connect dials nothing.
		if _, err := connect(address, t.TempDir()); !errors.Is(err, errBadURL) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %v", address, err, errBadURL)
		}
	}
}

func TestAnotherProgramsOutboxIsLeftAlone(t *testing.T) {
	t.Parallel()
	db, err := connect("", t.TempDir())
	check(t, err)
	defer db.Close()
	check(t, db.makeTables(t.Context()))
	check(t, db.makeTables(t.Context())) // the example's own
	_, err = db.ExecContext(t.Context(), "DROP TABLE example_stock")
	check(t, err)
	if err := db.makeTables(t.Context()); !errors.Is(err, errOutboxInUse) {
		t.Errorf("got %v, want %v", err, errOutboxInUse)
	}
}
