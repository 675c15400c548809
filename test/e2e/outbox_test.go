//go:build unix

package e2e_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/internal/testing/server"
)

// outboxShell is a shell whose commands use one database.
type outboxShell struct {
	shell
	db       *sql.DB
	password string
}

// One server of each kind goes through all the steps, since it takes seconds to start.
func TestOutboxCommands(t *testing.T) {
	t.Parallel()
	for dialect, start := range map[string]func(testing.TB) server.Server{"postgres": server.Postgres, "mysql": server.MariaDB} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			database, store := start(t), etcdtest.Start(t, etcdtest.Options{})
			sh := outboxShell{shell{t: t, store: store.URL(), env: []string{"DELAYQ_DATABASE=" + database.URL()}}, database.Open(t), database.Password}

			wrong := database
			wrong.Password = "wrong" + database.Password
			sh.fails(1, "cannot connect to the database's server", "relay", "--database", wrong.URL())
			for _, command := range []string{"relay", "stats", "list"} {
				sh.fails(1, "delayq outbox schema "+dialect, command)
			}
			for statement := range strings.SplitSeq(sh.run("outbox", "schema", dialect), "\n\n") {
				sh.exec(statement)
			}
			sh.fails(2, "the lease", "relay", "--lease", "10ms")

			sh.insertBadRows()
			store.Stop()
			relay, url := sh.startRelayWithoutStore()
			store.Restart()
			sh.awaitTask("good")
			sh.answers(url+"/readyz", http.StatusOK, "ok")
			sh.answers(url+"/metrics", http.StatusOK, "\ndelayq_outbox_failed_rows 4\n")
			sh.listsBadRows()
			sh.retriesAndDeletes()

			database.Restart()
			sh.db = database.Open(t)
			sh.insert("default", "enqueue", `{"id": "after-the-crash"}`)
			sh.awaitTask("after-the-crash")
			sh.stops(relay)

			sh.insert("default", "enqueue", `{"id": "waits"}`)
			sh.prints("Rows that are now deleted: 0.", "delete", "--all")
			sh.prints(`"waiting":1,"failed":0`, "stats", "--json")
		})
	}
}

// insertBadRows inserts the bad rows 1 to 4, and a good one behind them.
func (s outboxShell) insertBadRows() {
	s.insert("default", "enqueue", "{not JSON \x1b[2J")
	s.insert("default", "explode", `{"id": "corrected"}`)
	s.insert("no/such\x1b", "enqueue", `{}`)
	s.insert("default", "enqueue", `{"payload": "`+strings.Repeat("x", delayqueue.MaxPayload+1)+`"}`)
	s.insert("default", "enqueue", `{"id": "good", "delay": "1h"}`)
}

// startRelayWithoutStore returns a relay that waits for the store, and its listener's URL.
func (s outboxShell) startRelayWithoutStore() (relay *process, url string) {
	relay = s.start("outbox", "relay", "--listen", "127.0.0.1:0", "--lease", "1s", "--poll", "50ms")
	interrupted := s.start("outbox", "relay")
	_, url, _ = strings.Cut(relay.stderr.await("serving metrics"), "url=")
	relay.stderr.await("waiting for the store")
	s.answers(url+"/healthz", http.StatusOK, "ok")
	s.answers(url+"/readyz", http.StatusServiceUnavailable, "the store does not answer")
	s.answers(url+"/metrics", http.StatusOK, "\ndelayq_outbox_waiting_rows 5\n")
	interrupted.stderr.await("waiting for the store")
	s.stops(interrupted)
	return relay, url
}

func (s outboxShell) listsBadRows() {
	s.t.Helper()
	rows := json.NewDecoder(strings.NewReader(s.run("outbox", "list", "--json")))
	for i, want := range []string{"JSON", "explode", "queue", "payload"} {
		var row outbox.FailedRow
		if err := rows.Decode(&row); err != nil || row.Number != int64(i+1) || row.Inserted.IsZero() || !strings.Contains(row.Error, want) {
			s.t.Errorf("got %+v and %v, want row %d with an error about %s", row, err, i+1, want)
		}
	}
	table := s.run("outbox", "list")
	if strings.Count(table, "\n") != 5 || strings.Contains(table, "\x1b") || !strings.Contains(table, `{not JSON \x1b[2J`) || !strings.Contains(table, "xxx...") {
		s.t.Errorf("want four rows, escaped and shortened, and got:\n%s", table)
	}
}

func (s outboxShell) retriesAndDeletes() {
	s.t.Helper()
	s.exec("UPDATE delayq_outbox SET action = 'enqueue' WHERE id = 2")
	s.prints("Rows that are now waiting: 1.", "retry", "2", "2")
	s.awaitTask("corrected")
	s.fails(3, "for 1 of the 2 numbers", "delete", "1", "99")
	s.prints(`{"rows":2,"state":"waiting"}`, "retry", "--all", "--json")
	s.awaitNoneWaiting()
	s.prints("Rows that are now deleted: 2.", "delete", "--all")
	if out := s.run("outbox", "list"); out != "" {
		s.t.Errorf("failed rows are left:\n%s", out)
	}
}

func (s outboxShell) exec(statement string) {
	s.t.Helper()
	if _, err := s.db.ExecContext(s.t.Context(), statement); err != nil {
		s.t.Fatal(err)
	}
}

func (s outboxShell) insert(queue, action, request string) {
	s.t.Helper()
	s.exec(fmt.Sprintf("INSERT INTO delayq_outbox (queue, action, request) VALUES ('%s', '%s', '%s')", queue, action, request))
}

// awaitTask wants a task in the queue once the relay is done with every row.
func (s outboxShell) awaitTask(id string) {
	s.t.Helper()
	s.awaitNoneWaiting()
	s.task(id)
}

// awaitNoneWaiting asks again and again, since a table has no events to wait for.
func (s outboxShell) awaitNoneWaiting() {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(s.run("outbox", "stats", "--json"), `"waiting":0,`); {
		if time.Now().After(deadline) {
			s.t.Fatal("rows still wait")
		}
	}
}

func (s outboxShell) prints(want string, args ...string) {
	s.t.Helper()
	if out := s.run(append([]string{"outbox"}, args...)...); !strings.Contains(out, want) {
		s.t.Errorf("outbox %v: got %q, want %q", args, out, want)
	}
}

func (s outboxShell) fails(code int, want string, args ...string) {
	s.t.Helper()
	if log := s.start(append([]string{"outbox"}, args...)...).exits(code); !strings.Contains(log, want) || strings.Contains(log, s.password) {
		s.t.Errorf("outbox %v: got %q, want %q and no password", args, log, want)
	}
}

func (s outboxShell) stops(relay *process) {
	s.t.Helper()
	relay.signal(syscall.SIGTERM)
	if log := relay.exits(0); strings.Contains(log, s.password) {
		s.t.Errorf("the password is in the log:\n%s", log)
	}
}

func (s outboxShell) answers(url string, status int, want string) {
	s.t.Helper()
	response, err := http.Get(url)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status || !strings.Contains(string(body), want) {
		s.t.Errorf("%s: got %s and %v, want %d with %q:\n%s", url, response.Status, err, status, want, body)
	}
}

func TestOutboxHidesTheDatabasesPassword(t *testing.T) {
	t.Parallel()
	silent, closed := holdPort(t), loopback.ForTest(t).Address()
	var runs []func()
	for url, code := range map[string]int{
		"postgres://u:secret@" + silent + "/db":            1,
		"mysql://u:secret@" + silent + "/db":               1,
		"postgres://u@" + closed + "/db?password=secret":   1,
		"mariadb://u:secret@" + closed + "/db":             1,
		"postgres://u:secret%@" + silent:                   2,
		"postgres://u:secret@" + silent + "?sslmode=maybe": 2,
		"postgres://" + silent + "/secret@host":            2,
		"postgres:u:secret@" + silent:                      2,
		"mysql://u@" + silent + "/db?password=secret":      2,
		"redis://u:secret@" + silent:                       2,
		"jdbc:mysql://u:secret@" + silent:                  2,
	} {
		p := shell{t: t, store: "etcd://" + closed}.start("outbox", "relay", "--database", url)
		runs = append(runs, func() {
			if out := p.stdout.rest() + p.exits(code); strings.Contains(out, "secret") || !strings.Contains(out, "the database's") {
				t.Errorf("%s: got %q, want an error about the database without the password", url, out)
			}
		})
	}
	for _, finish := range runs {
		finish()
	}
}
