package memory

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/google/btree"

	"github.com/delayq/delayq/backend"
)

const treeDegree = 16

// history holds every put and delete since the last compaction, in three orders.
// The three share their entries, which never change. A delete is an entry with
// only Key and Modified set.
type history struct {
	revision  int64
	compacted int64
	// present holds the keys that exist, so a listing never walks over deletes.
	present *btree.BTreeG[*backend.Entry]
	// versions is ordered by key and then revision.
	versions *btree.BTreeG[*backend.Entry]
	// log holds the writes after the compacted revision, as they were made.
	log []*backend.Entry
}

func newHistory() *history {
	return &history{
		revision: 1,
		present:  btree.NewG(treeDegree, func(a, b *backend.Entry) bool { return a.Key < b.Key }),
		versions: btree.NewG(treeDegree, func(a, b *backend.Entry) bool {
			return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.Modified, b.Modified)) < 0
		}),
	}
}

// current returns what a key holds now, unsealed writes included.
func (h *history) current(key string) backend.Entry {
	absent := backend.Entry{Key: key}
	if entry, ok := h.present.Get(&absent); ok {
		return *entry
	}
	return absent
}

func (h *history) read(ref backend.Ref) (backend.Entry, error) {
	switch {
	case ref.Revision == 0:
		return h.current(ref.Key), nil
	case ref.Revision < 0:
		return backend.Entry{}, fmt.Errorf("%w: revision %d is negative", backend.ErrInvalid, ref.Revision)
	case ref.Revision < h.compacted:
		return backend.Entry{}, fmt.Errorf("%w: revision %d is before %d", backend.ErrCompacted, ref.Revision, h.compacted)
	case ref.Revision > h.revision:
		return backend.Entry{}, h.ahead(ref.Revision)
	}
	if entry := h.lastWrite(ref.Key, ref.Revision); entry != nil && entry.Exists() {
		return *entry, nil
	}
	return backend.Entry{Key: ref.Key}, nil
}

func (h *history) ahead(revision int64) error {
	return fmt.Errorf("%w: asked for %d, and the store is at %d", backend.ErrAhead, revision, h.revision)
}

// lastWrite returns the last put or delete of a key up to a revision, or nil.
func (h *history) lastWrite(key string, revision int64) (last *backend.Entry) {
	h.versions.DescendLessOrEqual(&backend.Entry{Key: key, Modified: revision}, func(entry *backend.Entry) bool {
		if entry.Key == key {
			last = entry
		}
		return false
	})
	return last
}

// scan visits the keys that exist in a range, in order, until visit returns false.
func (h *history) scan(keys backend.Range, visit func(*backend.Entry) bool) {
	h.present.AscendRange(&backend.Entry{Key: keys.Start}, &backend.Entry{Key: keys.End}, visit)
}

// put writes a key in the next revision and returns the lease that it was on.
func (h *history) put(write backend.Write) backend.Lease {
	next := h.revision + 1
	entry := &backend.Entry{Key: write.Key, Value: write.Value, Created: next, Modified: next, Lease: write.Lease}
	h.record(entry)
	old, ok := h.present.ReplaceOrInsert(entry)
	if !ok {
		return 0
	}
	entry.Created = old.Created
	return old.Lease
}

// delete removes a key in the next revision and returns the lease that it was on.
func (h *history) delete(key string) backend.Lease {
	entry := &backend.Entry{Key: key, Modified: h.revision + 1}
	old, ok := h.present.Delete(entry)
	if !ok {
		return 0
	}
	h.record(entry)
	return old.Lease
}

func (h *history) record(entry *backend.Entry) {
	h.versions.ReplaceOrInsert(entry)
	h.log = append(h.log, entry)
}

// seal moves on to the next revision if anything was written in it.
func (h *history) seal() bool {
	if len(h.log) == 0 || h.log[len(h.log)-1].Modified <= h.revision {
		return false
	}
	h.revision++
	return true
}

// after returns the writes made after a revision.
func (h *history) after(revision int64) []*backend.Entry {
	return h.log[sort.Search(len(h.log), func(i int) bool { return h.log[i].Modified > revision }):]
}

func (h *history) compact(revision int64) {
	revision = min(revision, h.revision)
	if revision <= h.compacted {
		return
	}
	kept := h.after(revision)
	for _, entry := range h.log[:len(h.log)-len(kept)] {
		if replaced := h.lastWrite(entry.Key, entry.Modified-1); replaced != nil {
			h.versions.Delete(replaced)
		}
		if !entry.Exists() {
			h.versions.Delete(entry)
		}
	}
	// A copy, or the old array would keep the dropped entries alive.
	h.log = slices.Clone(kept)
	h.compacted = revision
}
