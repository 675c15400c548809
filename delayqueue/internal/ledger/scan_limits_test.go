package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

// plantDue stores entries in the Due index that are before those of real tasks.
func (f *fixture) plantDue(n int) {
	changes := make([]backend.Change, n)
	for i := range changes {
		changes[i].Writes = []backend.Write{backend.Put(f.ledger.Keys.Due.At(layout.NewIndexEntry(1, fmt.Sprintf("%05d", i))), nil, 0)}
	}
	for some := range slices.Chunk(changes, backend.MaxChanges) {
		_, err := f.store.Commit(f.Context(), some...)
		f.check(err)
	}
}

func TestALimitOfWorkCountsKeysThatLeadToNoRow(t *testing.T) {
	for name, row := range map[string]struct {
		idPrefix string
		mostKeys int
	}{
		"passed over by the ID prefix": {"wanted", 8320},
		"with no task":                 {"", 4224},
	} {
		inBubble(t, name, func(f *fixture) {
			f.plantDue(9000)
			f.put("wanted")
			meter := &readtest.Meter{Store: f.store}
			l := ledger.New(meter, f.ledger.Keys, ledger.Options{})
			defer l.Close()
			s := f.dueIndex()
			s.IDPrefix, s.FiredOnly, s.LimitWork = row.idPrefix, true, true
			f.fire("wanted")

			var found []string
			for more := true; more; {
				more = false
				for row, err := range l.Scan(f.Context(), s) {
					if stop, ok := errors.AsType[*ledger.WorkLimitError](err); ok {
						s.Range.Start, more = backend.Successor(s.Folder.Key(stop.Name)), true
					} else {
						f.check(err)
						found = append(found, row.ID)
					}
				}
				if keys := meter.Take().Keys; keys > row.mostKeys {
					f.Errorf("one scan listed %d keys, want at most %d", keys, row.mostKeys)
				}
			}
			if !slices.Equal(found, []string{"wanted"}) {
				f.Errorf("found %q, want the one task once", found)
			}
		})
	}
}

func TestPagesOfKeysAreSmallWhileTasksAreLarge(t *testing.T) {
	inBubble(t, "large and then small", func(f *fixture) {
		f.plantDue(4500)
		pager := chunk.NewKeyPager(f.store, f.ledger.Keys.Due.Range())
		var sizes []int
		for _, taskBytes := range []int{512 << 10, 200, 200, 200} {
			page, err := pager.Next(f.Context())
			f.check(err)
			sizes = append(sizes, len(page))
			pager.Saw(taskBytes)
		}
		if want := []int{128, 128, 4096, 148}; !slices.Equal(sizes, want) || pager.More() {
			f.Errorf("the pages had %v keys, want %v and no more", sizes, want)
		}
	})
}
