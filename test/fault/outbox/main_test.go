//go:build linux

// Package outbox_test checks the outbox's promises under faults, on real databases and a real
// etcd, with the built command as the relay. docs/faults.md describes the method.
package outbox_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/server"
)

var (
	rows = flag.Int("rows", 1500, "how many rows to commit in each database")
	seed = flag.Uint64("seed", 1, "the seed of the writers' choices, and of the faults' order and timing")
)

const (
	repository = "../../.."
	queueName  = "orders"
	// rowsPerCycle is how many rows are committed for each time that every fault occurs.
	rowsPerCycle = 10_000
	minRows      = 500
	// patience bounds every wait. No check depends on its length.
	patience = time.Minute
)

// database is a kind of SQL server.
type database struct {
	dialect outbox.Dialect
	start   func(testing.TB) server.Server
	// relayParameters keep the relay's statements readable to a [link].
	relayParameters string
	// insertIfAbsent formats an INSERT that does nothing if the primary key is taken.
	insertIfAbsent string
}

var databases = map[string]database{
	"PostgreSQL": {
		dialect: outbox.Postgres, start: server.Postgres, relayParameters: "?sslmode=disable",
		insertIfAbsent: "INSERT INTO %s ON CONFLICT DO NOTHING",
	},
	"MariaDB": {
		dialect: outbox.MySQL, start: server.MariaDB,
		insertIfAbsent: "INSERT IGNORE INTO %s",
	},
}

func TestEveryCommittedRowTakesEffectOnce(t *testing.T) {
	if *rows < minRows {
		t.Fatalf("-rows must be at least %d, so that each fault meets some", minRows)
	}
	program.DependOnSources(repository)
	_ = mysql.SetLogger(new(mysql.NopLogger)) // it would log each connection that a crash breaks
	binDir := t.TempDir()
	if err := program.BuildCommand(repository, binDir); err != nil {
		t.Fatal(err)
	}
	for name, d := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, d, filepath.Join(binDir, "delayq"))
			began := time.Now()
			for i, plan := 0, planFaults(w.random); i < len(plan); i++ {
				w.writeDuring(plan[i], *rows*(i+1)/len(plan), *rows/len(plan))
			}
			w.drain()
			t.Logf("seed %d, %v: %+v; faults: %v; rows whose task was purged first: %d",
				*seed, time.Since(began).Round(time.Second), w.writers.totals(), w.faults, w.purgedFirst)
			w.check()
		})
	}
}

// world is one database, one store, and all that works on them. Its methods run on the
// test's own goroutine.
type world struct {
	t      *testing.T
	random *rand.Rand

	sqlServer  server.Server
	etcdServer *server.EtcdProgram
	db         *sql.DB
	table      *outbox.Table
	// The relays reach the two servers through these.
	databaseLink, storeLink *link

	history *history
	writers *writers
	relays  *relays

	// faults counts those that have occurred, by name.
	faults map[string]int
	// purgedFirst counts the rows that were seen in the table after their task was purged.
	purgedFirst int
}

func newWorld(t *testing.T, d database, binary string) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(*seed, 0)), sqlServer: d.start(t), etcdServer: server.Etcd(t), faults: map[string]int{}}
	w.db = w.sqlServer.Open(t)
	w.db.SetMaxIdleConns(2 * writerCount)
	for _, statement := range append(d.dialect.Schema(), outcomesSchema) {
		_, err := w.db.ExecContext(t.Context(), statement)
		w.must(err)
	}
	var err error
	w.table, err = outbox.New(w.db, d.dialect)
	w.must(err)

	store, err := etcd.Open(t.Context(), w.etcdServer.URL())
	w.must(err)
	t.Cleanup(func() { _ = store.Close() })
	w.history = recordHistory(t, store, finishAndPurge(t, store))
	w.writers = newWriters(w.db, d, w.history)

	w.databaseLink, w.storeLink = newLink(t, w.sqlServer.Addr), newLink(t, w.etcdServer.Addr)
	linked := w.sqlServer
	linked.Addr = w.databaseLink.address()
	w.relays = newRelays(t, binary, linked.URL()+d.relayParameters, "etcd://"+w.storeLink.address())
	w.relays.replenish()
	return w
}

// writeDuring lets the writers go on until they have committed total rows, of which share are
// new. The fault begins once a random part of those has taken effect.
func (w *world) writeDuring(f fault, total, share int) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var writing errgroup.Group
	defer func() {
		cancel()
		_ = writing.Wait() // the test has failed already if this has an error
	}()
	target := w.history.effectCount() + 1 + w.random.IntN(share/3)
	writing.Go(func() error { return w.writers.writeUntil(ctx, total, share/2) })
	w.await("rows to take effect", func() bool { return w.history.effects >= target })
	f.cause(w)
	w.faults[f.name]++
	w.must(writing.Wait())
}

// drain waits until no row waits and no marker is left, and then stops the relays.
func (w *world) drain() {
	w.must(retry(w.t.Context(), func(ctx context.Context) error {
		stats, err := w.table.Stats(ctx)
		if err == nil && stats.Waiting > 0 {
			return fmt.Errorf("%d rows still wait", stats.Waiting)
		}
		return err
	}))
	w.must(w.history.catchUp(w.t.Context()))
	w.await("every marker to be deleted", func() bool { return len(w.history.markers) == 0 })
	w.relays.stopAll()
	w.must(w.history.catchUp(w.t.Context()))
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	w.must(w.history.await(w.t.Context(), what, holds))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// retry calls try until it succeeds. It is for a server that may be restarting, and for a
// table, which has no events to wait for.
func retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}
