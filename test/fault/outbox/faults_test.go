//go:build linux

package outbox_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// fault is something that goes wrong. Its cause returns only once it has seen the fault occur.
type fault struct {
	name  string
	cause func(*world)
}

var faults = []fault{
	{"kill", (*world).killRelay},
	{"freeze", (*world).freezeRelay},
	{"kill-before-delete", (*world).killRelayBeforeDelete},
	{"freeze-in-commit", (*world).freezeRelayInCommit},
	{"database-crash", (*world).crashDatabase},
	{"etcd-crash", (*world).crashEtcd},
}

// planFaults returns every fault once for each cycle, in random order.
func planFaults(random *rand.Rand) []fault {
	plan := slices.Repeat(faults, max(1, *rows/rowsPerCycle))
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan
}

func (w *world) killRelay() {
	pid := w.awaitHolder(0)
	w.relays.end(pid, syscall.SIGKILL)
	w.relays.replenish()
	w.awaitHolder(pid)
}

// freezeRelay thaws the relay once another has taken its lock and moved a row.
func (w *world) freezeRelay() {
	pid := w.awaitHolder(0)
	w.relays.signal(pid, syscall.SIGSTOP)
	w.awaitHolder(pid)
	w.passOneRow()
	w.relays.signal(pid, syscall.SIGCONT)
}

var deleteOfRows = regexp.MustCompile(`DELETE (delayq_outbox )?FROM delayq_outbox\s`)

// killRelayBeforeDelete kills the only relay after the queue's commit and before the rows'
// delete. No other starts until their tasks have finished and been purged, so that only the
// markers can tell it that the rows have taken effect.
func (w *world) killRelayBeforeDelete() {
	// The first delete may have no row that is due at once. Then it takes another try.
	for before := w.purgedFirst; w.purgedFirst == before; {
		// A new relay has prepared no statement yet, so it sends the text of its delete.
		w.relays.stopAll()
		trap := w.databaseLink.holdNext(deleteOfRows)
		w.writeOneRow()
		pid := w.relays.start()
		w.awaitCatch(trap)
		w.relays.end(pid, syscall.SIGKILL)
		trap.deliver <- false

		w.must(w.history.catchUp(w.t.Context()))
		moved := w.dueRowsInTable()
		w.history.inspect(func() {
			moved = slices.DeleteFunc(moved, func(name string) bool { return w.history.writes[name] == 0 })
		})
		w.awaitPurged(moved)
		for _, name := range w.dueRowsInTable() {
			if slices.Contains(moved, name) {
				w.purgedFirst++
			}
		}
		w.relays.replenish()
		w.passOneRow()
	}
}

// commitOfDueRow does not match a read of the row's task, which has no marker.
var commitOfDueRow = regexp.MustCompile(`(?s)` + markerKeys + `.*` + dueRowName.String())

// freezeRelayInCommit freezes a relay while its commit is on the way to the store. The commit
// arrives after another relay has moved the same rows, their markers are gone and their tasks
// are purged, so that only the lock can refuse it.
func (w *world) freezeRelayInCommit() {
	pid := w.awaitHolder(0)
	trap := w.storeLink.holdNext(commitOfDueRow)
	name := w.writeOneRow()
	held := w.awaitCatch(trap)
	// The held relay cannot renew its lock, so there is no time to ask the store who it is.
	w.history.inspect(func() {
		if w.relays.byPID[w.history.holder] != nil {
			pid = w.history.holder
		}
	})
	w.relays.signal(pid, syscall.SIGSTOP)
	w.awaitHolder(pid)

	// A name at the very end of the held bytes may be cut short, and then matches nothing.
	w.awaitPurged(append(dueRowName.FindAllString(string(held), -1), name))
	var moved int64
	w.history.inspect(func() { moved = w.history.revision })
	w.await("the markers of the held commit's rows to be deleted", func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(w.history.markers)), func(put int64) bool { return put <= moved })
	})
	trap.deliver <- true
	w.passOneRow() // or else the thawed relay could withdraw its commit before the store reads it
	w.relays.signal(pid, syscall.SIGCONT)
}

// crashDatabase also leaves one transaction open across the crash, whose COMMIT must fail.
func (w *world) crashDatabase() {
	open, err := w.db.BeginTx(w.t.Context(), nil)
	w.must(err)
	w.sqlServer.Restart()
	if open.Commit() == nil {
		w.t.Fatal("a transaction has outlived the database's crash")
	}
	w.passOneRow()
}

func (w *world) crashEtcd() {
	w.etcdServer.Restart()
	w.passOneRow()
}

// awaitHolder returns the process ID of the running relay that has the lock, once that is
// not the given one.
func (w *world) awaitHolder(not int) (pid int) {
	w.t.Helper()
	w.must(w.history.catchUp(w.t.Context()))
	w.await("a relay to take the lock", func() bool {
		pid = w.history.holder
		return pid != not && w.relays.byPID[pid] != nil
	})
	return pid
}

func (w *world) awaitCatch(t *trap) []byte {
	w.t.Helper()
	select {
	case held := <-t.caught:
		return held
	case <-time.After(patience):
		w.t.Fatalf("no relay sent %v", t.pattern)
		return nil
	}
}

func (w *world) awaitPurged(ids []string) {
	w.t.Helper()
	w.await("tasks to finish and be purged", func() bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return !w.history.purged[id] })
	})
}

func (w *world) writeOneRow() (name string) {
	w.t.Helper()
	name, err := w.writers.writeOne(w.t.Context())
	w.must(err)
	return name
}

func (w *world) passOneRow() {
	w.t.Helper()
	w.must(w.writers.passOne(w.t.Context()))
}

// dueRowsInTable returns the names of the committed rows whose tasks are due at once.
func (w *world) dueRowsInTable() (names []string) {
	w.t.Helper()
	var requests []string
	w.must(retry(w.t.Context(), func(ctx context.Context) (err error) {
		requests, err = column[string](ctx, w.db, "SELECT request FROM delayq_outbox")
		return err
	}))
	for _, request := range requests {
		if name := dueRowName.FindString(request); name != "" {
			names = append(names, name)
		}
	}
	return names
}
