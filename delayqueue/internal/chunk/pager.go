package chunk

import (
	"cmp"
	"context"

	"github.com/delayq/delayq/backend"
)

const (
	// MaxKeys is the most keys in one page. A store may spend time on the whole
	// rest of the range for each page, so pages are few and large.
	MaxKeys = 4096
	// minKeysPerPage is the size of the first page, which fills a default list.
	minKeysPerPage = 128
	// keyPageBytes is how many bytes the records of one page's keys should have. An
	// older etcd loads the values even when it is asked only for the keys.
	keyPageBytes = 16 * Bytes
)

// KeyPager lists a range of keys that each name a task, a page at a time. Pages are
// small while the tasks are large. It is not safe for concurrent use.
type KeyPager struct {
	// Reads says how many of a page's tasks to read at once.
	Reads Sizer
	// Rest is what has not been listed yet. Raise its Start to skip keys.
	Rest backend.Range
	// Revision is the one that the first page was read at, or zero before that.
	Revision int64

	store   backend.Store
	done    bool
	largest int // the largest task since the last page
}

// NewKeyPager returns a pager at the start of a range.
func NewKeyPager(store backend.Store, keys backend.Range) *KeyPager {
	return &KeyPager{store: store, Rest: keys}
}

// More reports whether there may be another page.
func (p *KeyPager) More() bool { return !p.done }

// Saw records the size in bytes of a task that was read.
func (p *KeyPager) Saw(bytes int) {
	p.Reads.Saw(bytes)
	p.largest = max(p.largest, bytes)
}

// Next returns the next page of keys, without their values.
func (p *KeyPager) Next(ctx context.Context) ([]backend.Entry, error) {
	limit := minKeysPerPage
	if p.Revision != 0 {
		limit = max(limit, min(MaxKeys, keyPageBytes/max(1, p.largest)))
	}
	page, err := p.store.List(ctx, backend.Query{Range: p.Rest, Limit: limit, KeysOnly: true, Wide: true})
	if err != nil {
		return nil, err
	}
	p.Revision, p.done, p.largest = cmp.Or(p.Revision, page.Revision), !page.More, 0
	if page.More {
		p.Rest.Start = backend.Successor(page.Entries[len(page.Entries)-1].Key)
	}
	return page.Entries, nil
}
