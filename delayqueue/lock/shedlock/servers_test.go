package shedlock_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
	"github.com/delayq/delayq/internal/testing/server"
)

// connector reaches one server from Go and from Java.
type connector func(*testing.T, server.Server) (shedlock.Store, java)

// connectPostgres uses a zone far from UTC, which must make no difference.
func connectPostgres(t *testing.T, s server.Server) (shedlock.Store, java) {
	store, err := shedlock.Postgres(openDB(t, "pgx", s.URL()+"?sslmode=disable&timezone=Asia/Tokyo"), shedlock.TableOptions{Table: "public.shedlock"})
	check(t, err)
	return store, postgresJDBC(openDB(t, "pgx", s.URL()))
}

// connectMariaDB counts found rows as affected, which must not pass for a win.
func connectMariaDB(t *testing.T, s server.Server) (shedlock.Store, java) {
	dsn := mysqlDSN(s)
	store, err := shedlock.MySQL(openDB(t, "mysql", dsn+"?clientFoundRows=true"), shedlock.TableOptions{})
	check(t, err)
	return store, mysqlJDBC(openDB(t, "mysql", dsn))
}

func mysqlDSN(s server.Server) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s", s.User, s.Password, s.Addr, s.Database)
}

func connectRedis(t *testing.T, s server.Server) (shedlock.Store, java) {
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Password: s.Password})
	t.Cleanup(func() { _ = client.Close() })
	store, err := shedlock.Redis(client, shedlock.RedisOptions{})
	check(t, err)
	return store, jedis{client}
}

func openDB(t *testing.T, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// createTable follows the remedy in the error about a missing table.
func createTable(t *testing.T, store shedlock.Store, db *sql.DB) {
	_, err := shedlock.Try(t.Context(), store, "first", lock.Options{})
	_, remedy, found := strings.Cut(fmt.Sprint(err), "make it with: ")
	if !found {
		t.Fatalf("got %v, want an error with a CREATE TABLE statement", err)
	}
	_, err = db.ExecContext(t.Context(), remedy)
	check(t, err)
}

// lossyLink is a proxy that hangs up in place of the reply to the first request
// that contains its marker.
type lossyLink struct {
	addr    string
	marker  []byte
	dropped atomic.Bool
}

func newLossyLink(t *testing.T, target, marker string) *lossyLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &lossyLink{addr: listener.Addr().String(), marker: []byte(marker)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client, target)
		}
	}()
	return l
}

func (l *lossyLink) relay(client net.Conn, target string) {
	defer client.Close()
	upstream, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var marked atomic.Bool
	go forward(upstream, client, func(request []byte) bool {
		marked.Store(bytes.Contains(request, l.marker))
		return true
	})
	forward(client, upstream, func([]byte) bool { return !marked.Load() || l.dropped.Swap(true) })
}

func forward(to, from net.Conn, pass func([]byte) bool) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		_, _ = to.Write(buffer[:n]) // the other direction notices a failure
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
