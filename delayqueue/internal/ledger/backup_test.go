package ledger_test

import (
	"maps"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

// backUp returns a copy of the store. Each key keeps the revision of its last put, as it does in
// a backup of etcd. It is on no lease.
func (f *fixture) backUp() *memory.Store {
	page, err := f.store.List(f.Context(), backend.Query{Range: f.ledger.Keys.Root.Range()})
	f.check(err)
	writes := make(map[int64][]backend.Write)
	for _, entry := range page.Entries {
		writes[entry.Modified] = append(writes[entry.Modified], backend.Put(entry.Key, entry.Value, 0))
	}
	backup := memory.New()
	f.Cleanup(func() { f.check(backup.Close()) })
	for _, revision := range slices.Sorted(maps.Keys(writes)) {
		f.raiseRevision(backup, revision-1)
		_, err := backup.Commit(f.Context(), backend.Change{Writes: writes[revision]})
		f.check(err)
	}
	return backup
}

// raiseRevision writes outside the queue until a store has reached a revision.
func (f *fixture) raiseRevision(store *memory.Store, to int64) {
	_, revision, err := store.Get(f.Context())
	for ; err == nil && revision < to; revision++ {
		_, err = store.Commit(f.Context(), backend.Change{Writes: []backend.Write{backend.Put("elsewhere", nil, 0)}})
	}
	f.check(err)
}

// restoreAfter has a backup take the store's place when some commits have been made, and the
// next one is on its way.
func (f *fixture) restoreAfter(commits int, backup *memory.Store) {
	f.store.beforeCommit = func() {
		if commits--; commits < 0 {
			f.store.Store = backup
		}
	}
}
