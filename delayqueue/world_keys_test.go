package delayqueue_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
)

const root = "/delayq/v1/q/orders/"

var (
	taskKey     = regexp.MustCompile(`^(task|run)/(.+)$|^(due|timer|deadline|dead|cancelled)/\d{19}/(.+)$`)
	storedEvent = regexp.MustCompile(`^{"event":"(\w+)"`)
)

// checkKeys holds the raw keys to the one-index-entry rule. It shares no code
// with what writes them.
func checkKeys(ctx context.Context, store backend.Store) error {
	page, err := store.List(ctx, backend.Query{Range: backend.Prefix(root)})
	if err != nil {
		return err
	}
	found := make(map[string][]string) // each task's folders, in key order
	events := make(map[string]string)
	for _, entry := range page.Entries {
		m := taskKey.FindStringSubmatch(strings.TrimPrefix(entry.Key, root))
		if m == nil {
			continue
		}
		folder, id := m[1]+m[3], m[2]+m[4]
		found[id] = append(found[id], folder)
		if event := storedEvent.FindSubmatch(entry.Value); event != nil {
			events[id] = string(event[1])
		}
		if folder == "timer" && entry.Lease == 0 {
			return fmt.Errorf("the timer of %q is on no lease", id)
		}
	}
	for id, folders := range found {
		allowed := []string{"due task timer", "due task", "run task", "deadline run task"}
		switch events[id] {
		case "done":
			allowed = []string{"task"}
		case "dead", "cancelled":
			allowed = []string{events[id] + " task"}
		}
		if !slices.Contains(allowed, strings.Join(folders, " ")) {
			return fmt.Errorf("task %q was last %s and has keys in %v", id, events[id], folders)
		}
	}
	return nil
}

// put writes a key of the queue behind its back.
func (w *world) put(key, value string) {
	w.Helper()
	_, err := w.store.Commit(w.ctx, backend.Change{Writes: []backend.Write{backend.Put(root+key, []byte(value), 0)}})
	w.check(err)
}

// revokeLeases ends the leases of the keys in one of the queue's folders.
func (w *world) revokeLeases(folder string) {
	w.Helper()
	w.revoke(w.leasesIn(folder))
}

// leasesIn returns the leases of the keys in one of the queue's folders.
func (w *world) leasesIn(folder string) (leases []backend.Lease) {
	w.Helper()
	page, err := w.store.List(w.ctx, backend.Query{Range: backend.Prefix(root + folder)})
	w.check(err)
	for _, entry := range page.Entries {
		leases = append(leases, entry.Lease)
	}
	return leases
}

func (w *world) revoke(leases []backend.Lease) {
	w.Helper()
	for _, lease := range leases {
		w.check(w.store.Revoke(w.ctx, lease))
	}
}

// awaitGone returns once the queue has none of some keys.
func (w *world) awaitGone(keys ...string) {
	w.Helper()
	refs := make([]backend.Ref, len(keys))
	for i, key := range keys {
		refs[i].Key = root + key
	}
	for _, err := range w.store.Watch(w.ctx, backend.Prefix(root), 0) {
		w.check(err)
		entries, _, err := w.store.Get(w.ctx, refs...)
		w.check(err)
		if !slices.ContainsFunc(entries, backend.Entry.Exists) {
			return
		}
	}
}
