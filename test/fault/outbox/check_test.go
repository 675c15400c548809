//go:build linux

package outbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue"
)

// maxReported is the most problems of one kind that are printed.
const maxReported = 5

// check holds the store's history to what the writers did. No writer or relay may be running.
func (w *world) check() {
	w.checkDatabase()
	w.history.inspect(func() {
		w.report("every committed row takes effect once, and no other does", checkOnce(w.writers.settled, w.history))
		w.report("rows for one ID keep their order", checkOrder(w.writers.settled, w.history))
		w.report("enqueues, replaces and cancels act in turn", checkTurns(w.writers.settled, w.history))
		if len(w.history.markers) > 0 || w.history.markersSeen == 0 {
			w.t.Errorf("%d of %d markers are left, want none of some", len(w.history.markers), w.history.markersSeen)
		}
	})
	if sum := w.writers.totals(); min(sum.RolledBack, sum.Late, sum.Cancels, w.purgedFirst) == 0 || len(w.faults) < len(faults) {
		w.t.Error("a kind of row or fault never occurred")
	}
}

func (w *world) report(promise string, problems []string) {
	if len(problems) > 0 {
		w.t.Errorf("broken %d times: %s\n%s", len(problems), promise, strings.Join(problems[:min(len(problems), maxReported)], "\n"))
	}
}

// checkDatabase wants the outbox empty. It also checks what the promises rest on: that the
// database has kept exactly the commits that the writers know of.
func (w *world) checkDatabase() {
	left, err := column[string](w.t.Context(), w.db, "SELECT request FROM delayq_outbox")
	w.must(err)
	w.report("no row is left", left)

	kept, err := column[int64](w.t.Context(), w.db, "SELECT tx FROM outcomes WHERE committed ORDER BY tx")
	w.must(err)
	var known []int64
	for _, tx := range w.writers.settled {
		if tx.committed {
			known = append(known, tx.number)
		}
	}
	if slices.Sort(known); !slices.Equal(kept, known) {
		w.t.Errorf("the database has %d commits, which are not the %d that the writers know of", len(kept), len(known))
	}
}

// checkOnce counts the writes of each row's payload. A cancel has none, and is left to [checkTurns].
func checkOnce(settled []*transaction, h *history) (problems []string) {
	byName := rowsByName(settled)
	for name, r := range byName {
		want := 0
		if r.tx.committed && !r.cancel {
			want = 1
		}
		if got := h.writes[name]; got != want {
			problems = append(problems, fmt.Sprintf("%s took effect %d times, want %d", name, got, want))
		}
	}
	for name := range h.writes {
		if byName[name] == nil {
			problems = append(problems, "no writer inserted "+name)
		}
	}
	return problems
}

// checkOrder finds a row that took effect after one that it had to precede: a later one of its
// transaction, or one that was inserted after its commit.
func checkOrder(settled []*transaction, h *history) (problems []string) {
	byName := rowsByName(settled)
	for id, effects := range h.byID {
		// These are the latest inserts among the rows that have taken effect.
		latest, latestOf := int64(0), map[*transaction]int64{}
		for _, e := range effects {
			r := byName[e.payload]
			if r == nil || e.event == delayqueue.EventCancelled {
				continue
			}
			if r.id != "" && r.id != id {
				problems = append(problems, fmt.Sprintf("%s was for %s, and changed %s", r.name, r.id, id))
			}
			if r.tx.settled < latest || r.inserted < latestOf[r.tx] {
				problems = append(problems, fmt.Sprintf("%s: %s took effect after a later row", id, r.name))
			}
			latest, latestOf[r.tx] = max(latest, r.inserted), max(latestOf[r.tx], r.inserted)
		}
	}
	return problems
}

// checkTurns works out every event of each [turn] from its committed rows. So it also finds a
// cancel that was lost, repeated, moved or taken from a transaction that rolled back.
func checkTurns(settled []*transaction, h *history) (problems []string) {
	wanted := map[string][]effect{}
	for _, tx := range settled {
		for _, r := range tx.rows {
			if tx.committed && strings.HasPrefix(r.id, "turn-") {
				wanted[r.id] = applyRow(wanted[r.id], r)
			}
		}
	}
	for id, want := range wanted {
		got, same := h.byID[id], 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		if same < max(len(got), len(want)) {
			problems = append(problems, fmt.Sprintf("%s: after %d events got %v, want %v",
				id, same, got[same:min(same+3, len(got))], want[same:min(same+3, len(want))]))
		}
	}
	return problems
}

// applyRow adds a row's effect, if it has one, to a task's earlier ones.
func applyRow(effects []effect, r *row) []effect {
	waiting := len(effects) > 0 && effects[len(effects)-1].event != delayqueue.EventCancelled
	switch {
	case r.cancel && waiting:
		return append(effects, effect{delayqueue.EventCancelled, effects[len(effects)-1].payload})
	case r.cancel:
		return effects
	case waiting:
		return append(effects, effect{delayqueue.EventReplaced, r.name})
	default:
		return append(effects, effect{delayqueue.EventEnqueued, r.name})
	}
}

func rowsByName(settled []*transaction) map[string]*row {
	byName := map[string]*row{}
	for _, tx := range settled {
		for _, r := range tx.rows {
			byName[r.name] = r
		}
	}
	return byName
}

// column returns the values of a query that selects one column.
func column[T any](ctx context.Context, db *sql.DB, query string) (values []T, err error) {
	result, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var value T
		if err := result.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, result.Err()
}
