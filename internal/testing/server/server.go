// Package server starts installed database servers for tests. Each has a free
// loopback port and a temporary folder, never syncs its disk, and ends with its
// test. The package links no client.
package server

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/internal/testing/program"
)

// Server says how to reach a running server.
type Server struct {
	Addr           string // host and port
	User, Password string
	Database       string

	scheme string
	// service is nil for Redis.
	service *service
}

// URL returns the server's address with its login and database.
func (s Server) URL() string {
	u := url.URL{Scheme: s.scheme, User: url.UserPassword(s.User, s.Password), Host: s.Addr, Path: "/" + s.Database}
	return u.String()
}

// Open returns a pool of connections to a PostgreSQL or MariaDB server, which is closed when
// the test ends. The test must import the driver: pgx's package stdlib, or go-sql-driver's mysql.
func (s Server) Open(t testing.TB) *sql.DB {
	t.Helper()
	driver, source := "pgx", s.URL()
	if s.scheme == "mysql" {
		driver, source = "mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s", s.User, s.Password, s.Addr, s.Database)
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Restart kills a PostgreSQL or MariaDB server with SIGKILL, and starts it on the same port
// and data. Acknowledged commits are kept: they were written to files, though not synced.
// Call it from the test's own goroutine.
func (s Server) Restart() {
	s.service.home.t.Helper()
	s.service.restart()
}

// Postgres starts a PostgreSQL server with an empty database.
func Postgres(t testing.TB) Server {
	t.Helper()
	const folder = "/usr/lib/postgresql/*/bin"
	initdb, postgres := program.Find(t, "initdb", folder), program.Find(t, "postgres", folder)
	s := Server{scheme: "postgres", User: "delayq", Password: rand.Text(), Database: "postgres"}
	h := newHome(t)
	data := filepath.Join(h.dir, "data")
	h.run(initdb, "--pgdata", data, "--no-sync", "--no-locale", "--encoding=UTF8",
		"--auth=scram-sha-256", "--username", s.User, "--pwfile", h.write("password", s.Password))
	s.Addr, s.service = h.serveRestartable("ready to accept connections", postgres, func(port string) []string {
		return []string{"-D", data, "-F", "-h", loopback.Host, "-p", port, "-k", "", "-c", "shared_buffers=16MB"}
	})
	return s
}

// MariaDB starts a MariaDB server with an empty database.
func MariaDB(t testing.TB) Server {
	t.Helper()
	install, mariadbd := program.Find(t, "mariadb-install-db"), program.Find(t, "mariadbd", "/usr/sbin")
	s := Server{scheme: "mysql", User: "delayq", Password: rand.Text(), Database: "jobs"}
	h := newHome(t)
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(h.dir, "data"), "--tmpdir=" + h.dir, "--skip-name-resolve",
		"--innodb-buffer-pool-size=16M", "--innodb-log-file-size=4M", "--innodb-flush-method=nosync", "--debug-no-sync",
	}
	h.run(install, append(common, "--skip-test-db")...)
	setup := h.write("setup.sql", "CREATE DATABASE IF NOT EXISTS "+s.Database+" CHARACTER SET utf8mb4;\n"+
		"GRANT ALL ON *.* TO "+s.User+"@'"+loopback.Host+"' IDENTIFIED BY '"+s.Password+"';\n")
	s.Addr, s.service = h.serveRestartable("ready for connections", mariadbd, func(port string) []string {
		return append(common, "--init-file="+setup, "--socket=socket", "--bind-address="+loopback.Host, "--port="+port)
	})
	return s
}
