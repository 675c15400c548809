package retention

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// maxCandidates bounds the memory of a search, to some tens of megabytes at worst.
const maxCandidates = 50_000

// candidate is the key of a record that may be that of a done or cancelled task.
//
// Those tasks have no index, which would cost each of them one more key. But a record is
// last written when its task finishes, so the order of their revisions is the order in
// which they finished.
type candidate struct {
	revision int64
	key      string
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(c.revision, other.revision), strings.Compare(c.key, other.key))
}

// oldest returns, in order, the first candidates in a range that come after one. More
// says that the range has later ones too.
func (t *Trimmer) oldest(ctx context.Context, keys backend.Range, after candidate) (found []candidate, more bool, err error) {
	keepOldest := func() {
		slices.SortFunc(found, candidate.compare)
		if len(found) > maxCandidates {
			found, more = slices.Delete(found, maxCandidates, len(found)), true
		}
	}
	for pager := chunk.NewKeyPager(t.Store, keys); pager.More(); {
		page, err := t.nextPage(ctx, pager)
		if err != nil {
			return nil, false, err
		}
		if pager.Revision < after.revision {
			after = candidate{} // the store was restored from a backup
		}
		for _, entry := range page {
			c := candidate{entry.Modified, entry.Key}
			rewritten := entry.Created != entry.Modified // no task is done or cancelled from the start
			// A write after the search began is found on a later page, but missed on an earlier one.
			if rewritten && c.revision <= pager.Revision && c.compare(after) > 0 && t.isRecord(c.key) {
				found = append(found, c)
			}
		}
		if len(found) >= 2*maxCandidates {
			keepOldest()
		}
	}
	keepOldest()
	return found, more, nil
}

// nextPage lists keys, and prepares the pager for the next page: it skips the indexes,
// and reads one value to stand for the size of all.
func (t *Trimmer) nextPage(ctx context.Context, pager *chunk.KeyPager) ([]backend.Entry, error) {
	page, err := pager.Next(ctx)
	if err != nil || !pager.More() {
		return page, err
	}
	last := page[len(page)-1].Key
	pager.Rest.Start = t.nextRecord(last)
	sample, _, err := t.Store.Get(ctx, backend.Ref{Key: last})
	if err != nil {
		return nil, err
	}
	pager.Saw(len(sample[0].Value))
	return page, nil
}

// keysOf returns the keys of the queue that a key belongs to.
func (t *Trimmer) keysOf(key string) (layout.Keys, bool) {
	if strings.HasPrefix(key, string(t.Keys.Root)) {
		return t.Keys, true
	}
	name, ok := layout.QueueOf(t.Keys.Prefix, key)
	return layout.NewKeys(t.Keys.Prefix, name), ok
}

func (t *Trimmer) isRecord(key string) bool {
	keys, ok := t.keysOf(key)
	return ok && keys.Task.Range().Contains(key)
}

// nextRecord returns the first key after one that can be a record, so that a search skips the indexes.
func (t *Trimmer) nextRecord(key string) string {
	keys, ok := t.keysOf(key)
	switch records := keys.Task.Range(); {
	case !ok || records.Contains(key):
		return backend.Successor(key)
	case key < records.Start:
		return records.Start
	default:
		return keys.Root.Range().End
	}
}
