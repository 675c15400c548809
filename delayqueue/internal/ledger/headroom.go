package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/delayq/delayq/backend"
)

// backlogSample is how many waiting tasks stand for the size of all.
const backlogSample = 8

// footprint is roughly the most that one step in a task's life, its enqueue or
// one attempt, adds to a store: the record on half-empty pages, and the indexes.
func footprint(recordBytes int) int64 { return 2*int64(recordBytes) + 1024 }

// headroom is how much of a store is spoken for.
type headroom struct {
	backend.Space
	// owed is the history that the waiting tasks will write as they run.
	owed int64
}

// limit is where new tasks stop. A store that compacts itself needs no room for
// history, but a finished task takes about a third more than a waiting one.
func (h headroom) limit() int64 {
	if h.SelfCompacting {
		return h.Quota / 3 * 2
	}
	return h.Quota / 8 * 7
}

func (h headroom) free() int64 { return h.limit() - h.Live - h.owed }

// price is what a new task takes of the free bytes.
func (h headroom) price(footprint int64) int64 {
	if h.SelfCompacting {
		return footprint
	}
	return 2 * footprint
}

func (h headroom) refusal() error {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	usage, remedy := size(h.Live)+" is in use", "purge finished ones"
	if !h.SelfCompacting {
		usage += " and the waiting tasks need about " + size(h.owed) + " more to run"
		remedy += " and compact the history (etcdctl compact)"
	}
	return fmt.Errorf("%w: %s, and new tasks must fit in %s of the quota of %s; let tasks run, %s, or raise the quota",
		backend.ErrFull, usage, size(h.limit()), size(h.Quota), remedy)
}

// headroom measures the store. Its quota is zero if the store does not tell, and
// an error means only that it did not this time.
func (l *Ledger) headroom(ctx context.Context) (headroom, error) {
	if l.inspector == nil {
		return headroom{}, nil
	}
	space, err := l.inspector.Space(ctx)
	if errors.Is(err, backend.ErrDenied) || errors.Is(err, errors.ErrUnsupported) {
		return headroom{}, nil
	}
	h := headroom{Space: space}
	if err != nil || h.Quota == 0 || h.SelfCompacting {
		return h, err
	}
	// At worst, all that is in use is waiting tasks. Counting them costs by their
	// number, so it is left until that would matter.
	if h.owed = 2 * h.Live; h.free() > h.Quota/8 {
		return h, nil
	}
	backlog, err := l.backlog(ctx)
	h.owed = min(h.owed, backlog)
	return h, err
}

// backlog estimates what one attempt at each waiting task will write.
func (l *Ledger) backlog(ctx context.Context) (int64, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Due.Range(), Limit: backlogSample, KeysOnly: true, Wide: true})
	if err != nil || len(page.Entries) == 0 {
		return 0, err
	}
	refs := make([]backend.Ref, len(page.Entries))
	for i, entry := range page.Entries {
		slot, _ := l.Keys.Due.Slot(entry.Key)
		refs[i].Key = l.Keys.Task.Key(slot.ID())
	}
	records, _, err := l.Store.Get(ctx, refs...)
	if err != nil {
		return 0, err
	}
	var bytes int
	for _, record := range records {
		bytes += len(record.Value)
	}
	counts, err := l.Store.Count(ctx, l.Keys.Due.Range())
	if err != nil {
		return 0, err
	}
	return counts[0] * footprint(bytes/len(records)), nil
}
