package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

func (f *fixture) dueIndex() ledger.Selection {
	return ledger.Selection{Folder: f.ledger.Keys.Due.Folder, Range: f.ledger.Keys.Due.Range(), IndexEntries: true}
}

// scan returns the IDs found, with a star on those that have fired.
func (f *fixture) scan(s ledger.Selection) string {
	var ids []string
	for row, err := range f.ledger.Scan(f.Context(), s) {
		if f.check(err); row.Fired {
			row.ID += "*"
		}
		ids = append(ids, row.ID)
	}
	return strings.Join(ids, " ")
}

func TestScan(t *testing.T) {
	inBubble(t, "selections", func(f *fixture) {
		for _, id := range []string{"a1", "a2", "b", "gone"} {
			f.put(id)
		}
		f.apply("b", state.Reschedule(1))
		f.apply("gone", state.Cancel)
		byID := ledger.Selection{Folder: f.ledger.Keys.Task, Range: f.ledger.Keys.Task.Range()}
		prefixed, fired := f.dueIndex(), f.dueIndex()
		prefixed.IDPrefix, fired.FiredOnly = "a", true
		got := []string{f.scan(byID), f.scan(f.dueIndex()), f.scan(prefixed), f.scan(fired)}
		f.fire("a1")
		got = append(got, f.scan(fired))
		if want := []string{"a1 a2 b gone", "b a1 a2", "a1 a2", "", "b a1* a2"}; !slices.Equal(got, want) {
			f.Errorf("found %q, want %q", got, want)
		}
	})
	inBubble(t, "a task that moves is passed over", func(f *fixture) {
		for i := range ledger.MaxRead {
			f.put(fmt.Sprint(i))
		}
		f.put("x")
		for row, err := range f.ledger.Scan(f.Context(), f.dueIndex()) {
			if f.check(err); row.ID == "x" {
				f.Errorf("found x at %s, which it has left", row.Name)
			}
			move(f)
		}
	})
	inBubble(t, "a failed read ends it", func(f *fixture) {
		f.take([]step{put, blind})
		var errs []error
		for _, err := range f.ledger.Scan(f.Context(), f.dueIndex()) {
			errs = append(errs, err)
		}
		if !slices.Equal(errs, []error{backend.ErrUnavailable}) {
			f.Errorf("got %v, want the store's error once", errs)
		}
	})
	inBubble(t, "several pages", func(f *fixture) {
		const tasks = 4100
		for i := range tasks {
			f.put(fmt.Sprintf("%04d", i))
		}
		found := 0
		for row, err := range f.ledger.Scan(f.Context(), f.dueIndex()) {
			if err != nil || row.ID != fmt.Sprintf("%04d", found) || row.More != (found < tasks-1) {
				f.Fatalf("row %d is %+v, %v", found, row, err)
			}
			found++
		}
		if found != tasks {
			f.Errorf("found %d tasks, want %d", found, tasks)
		}
		const shortReads = 2 // the first reads, made before the size of the tasks is known
		f.wantSmallGets(2 * (tasks/ledger.MaxRead + 1 + shortReads))
	})
}
