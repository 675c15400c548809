//go:build linux

package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/outbox"
)

const (
	writerCount = 16
	// maxRows is the most rows in a transaction.
	maxRows = 8
	// Writers take turns at one set of task IDs, and race for another.
	turnIDs, racedIDs = 64, 16

	// One transaction in so many rolls back, and one in so many commits late.
	rollbackOdds, lateOdds = 8, 25
)

// outcomesSchema makes the table from which a writer learns what became of an unanswered COMMIT.
const outcomesSchema = "CREATE TABLE outcomes (tx BIGINT PRIMARY KEY, committed BOOLEAN NOT NULL)"

// dueRowName matches the name of a row whose task is due at once. That is also the task's ID.
var dueRowName = regexp.MustCompile(`due-\d{9}`)

// row is what a writer has inserted, or tried to.
type row struct {
	// name is the task's payload, and differs from that of every other row.
	name string
	// id is empty if the outbox chooses it.
	id              string
	cancel, replace bool
	// inserted is the writers' clock just before the insert.
	inserted int64
	tx       *transaction
}

// transaction is a writer's record of one SQL transaction.
type transaction struct {
	number int64
	rows   []*row
	// rollBack and late are what the writer intends.
	rollBack, late bool

	committed, unanswered bool
	// settled is the writers' clock just after the outcome was known.
	settled int64
}

// turn is a task ID that one transaction uses at a time. So all its rows have a promised
// order, and the writer knows the state that each will find.
type turn struct {
	id string

	mu      sync.Mutex // held from before a transaction's inserts until its outcome is known
	waiting bool
}

// writers insert rows, and remember what became of them.
type writers struct {
	db       *sql.DB
	database database
	history  *history
	randoms  [writerCount]*rand.Rand
	turns    [turnIDs]turn
	// clock orders what the writers do. No two readings are the same.
	clock     atomic.Int64
	committed atomic.Int64 // rows

	mu sync.Mutex
	// settled is in the order that the outcomes were known.
	settled []*transaction
}

func newWriters(db *sql.DB, d database, h *history) *writers {
	w := &writers{db: db, database: d, history: h}
	for i := range w.randoms {
		w.randoms[i] = rand.New(rand.NewPCG(*seed, uint64(i+1)))
	}
	for i := range w.turns {
		w.turns[i].id = fmt.Sprint("turn-", i)
	}
	return w
}

// writeUntil runs all writers until total rows are committed, and atLeast more than now.
func (w *writers) writeUntil(ctx context.Context, total, atLeast int) error {
	target := max(int64(total), w.committed.Load()+int64(atLeast))
	group, ctx := errgroup.WithContext(ctx)
	for _, random := range w.randoms {
		group.Go(func() (err error) {
			for err == nil && w.committed.Load() < target {
				err = w.writeRandom(ctx, random)
			}
			return err
		})
	}
	return group.Wait()
}

// writeRandom runs one transaction, with rows of every kind.
func (w *writers) writeRandom(ctx context.Context, random *rand.Rand) error {
	tx := &transaction{rollBack: random.IntN(rollbackOdds) == 0, late: random.IntN(lateOdds) == 0}
	turn := &w.turns[random.IntN(turnIDs)]
	hasTurn, waiting := turn.mu.TryLock(), false
	if hasTurn {
		defer turn.mu.Unlock()
		waiting = turn.waiting
	}
	for range 1 + random.IntN(maxRows) {
		r := &row{name: fmt.Sprint("row-", w.clock.Add(1))}
		switch kind, action, raced := random.IntN(10), random.IntN(3), random.IntN(racedIDs); {
		case kind < 4 && hasTurn:
			// A plain enqueue would be refused while the task waits. A cancel may find none that does.
			r.id, r.cancel, r.replace = turn.id, action == 0, action == 1 || waiting
			waiting = !r.cancel
		case kind < 6:
			r.id, r.replace = fmt.Sprint("raced-", raced), true
		case kind < 9:
			r = w.newDueRow()
		}
		tx.rows = append(tx.rows, r)
	}
	err := w.run(ctx, tx)
	if hasTurn && tx.committed {
		turn.waiting = waiting
	}
	return err
}

func (w *writers) newDueRow() *row {
	name := fmt.Sprintf("due-%09d", w.clock.Add(1))
	return &row{name: name, id: name}
}

// writeOne commits a row whose task is due at once, and returns its name.
func (w *writers) writeOne(ctx context.Context) (string, error) {
	for {
		tx := &transaction{rows: []*row{w.newDueRow()}}
		if err := w.run(ctx, tx); err != nil || tx.committed {
			return tx.rows[0].name, err
		}
	}
}

// passOne commits a row, and waits for it to take effect.
func (w *writers) passOne(ctx context.Context) error {
	name, err := w.writeOne(ctx)
	if err != nil {
		return err
	}
	return w.history.await(ctx, name+" to take effect", func() bool { return w.history.writes[name] > 0 })
}

// run carries out a transaction and records its outcome. A crash of the database is no error.
func (w *writers) run(ctx context.Context, tx *transaction) error {
	var open *sql.Tx
	if err := retry(ctx, func(context.Context) (err error) {
		open, err = w.db.BeginTx(ctx, nil)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = open.Rollback() }() // it fails after a commit or a crash
	tx.number = w.clock.Add(1)

	err := w.insert(ctx, open, tx)
	if errors.Is(err, delayqueue.ErrInvalid) {
		return err
	}
	if err == nil && tx.late {
		// A relay that kept a cursor would now be past this transaction's rows.
		if err := w.passOne(ctx); err != nil {
			return err
		}
	}
	if err == nil && !tx.rollBack {
		if err := w.commit(ctx, open, tx); err != nil {
			return err
		}
	}
	if tx.committed {
		w.committed.Add(int64(len(tx.rows)))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	tx.settled = w.clock.Add(1)
	w.settled = append(w.settled, tx)
	return nil
}

func (w *writers) insert(ctx context.Context, open *sql.Tx, tx *transaction) error {
	_, err := open.ExecContext(ctx, fmt.Sprintf("INSERT INTO outcomes VALUES (%d, TRUE)", tx.number))
	for _, r := range tx.rows {
		r.tx, r.inserted = tx, w.clock.Add(1)
		switch {
		case err != nil:
		case r.cancel:
			err = outbox.Cancel(ctx, w.database.dialect.Tx(open), queueName, r.id)
		default:
			_, err = outbox.Enqueue(ctx, w.database.dialect.Tx(open), queueName, r.request())
		}
	}
	return err
}

func (r *row) request() delayqueue.Request {
	request := delayqueue.Request{ID: r.id, Payload: []byte(r.name)}
	if r.replace {
		request.IfExists = delayqueue.Replace
	}
	if !dueRowName.MatchString(r.name) {
		request.Delay = 24 * time.Hour // so that only rows change the task
	}
	return request
}

// commit finds out what happened if the COMMIT fails. To insert the transaction's key waits
// for the transaction to end, and does nothing if it was committed.
func (w *writers) commit(ctx context.Context, open *sql.Tx, tx *transaction) error {
	if tx.committed = open.Commit() == nil; tx.committed {
		return nil
	}
	tx.unanswered = true
	return retry(ctx, func(ctx context.Context) error {
		if _, err := w.db.ExecContext(ctx, fmt.Sprintf(w.database.insertIfAbsent, fmt.Sprintf("outcomes VALUES (%d, FALSE)", tx.number))); err != nil {
			return err
		}
		return w.db.QueryRowContext(ctx, fmt.Sprint("SELECT committed FROM outcomes WHERE tx = ", tx.number)).Scan(&tx.committed)
	})
}

// totals count rows by what became of them.
type totals struct {
	Committed, RolledBack int
	// Late and Cancels are parts of Committed.
	Late, Cancels int
	// LostInCrash were in a transaction that the database did not commit.
	LostInCrash int
	// Unanswered were in a transaction whose COMMIT got an error, whatever its outcome.
	Unanswered int
}

// totals may be called once no writer runs.
func (w *writers) totals() (sum totals) {
	for _, tx := range w.settled {
		for _, r := range tx.rows {
			count := func(counter *int, applies bool) {
				if applies {
					*counter++
				}
			}
			count(&sum.Committed, tx.committed)
			count(&sum.RolledBack, tx.rollBack)
			count(&sum.Late, tx.committed && tx.late)
			count(&sum.Cancels, tx.committed && r.cancel)
			count(&sum.LostInCrash, !tx.committed && !tx.rollBack)
			count(&sum.Unanswered, tx.unanswered)
		}
	}
	return sum
}
