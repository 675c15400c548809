package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// historySearchLimit bounds the search for the first event, which on a shared store may
// lie far behind other programs' writes.
const historySearchLimit = 3 * time.Second

// history says how far back a watcher can start. Only a refused watch is told so.
func (c *checker) history(ctx context.Context, present int64) Finding {
	search, cancel := context.WithTimeout(ctx, historySearchLimit)
	defer cancel()
	for oldest := int64(1); ; {
		first, err := c.firstEvent(search, oldest, present)
		compacted, refused := errors.AsType[*backend.CompactedError](err)
		switch {
		case refused:
			oldest = compacted.Oldest
		case err != nil && search.Err() != nil && ctx.Err() == nil:
			return unknown(TopicHistory, fmt.Sprintf("found no event in %v of reading from revision %d", historySearchLimit, oldest))
		case err != nil:
			return failed(TopicHistory, err)
		case first.IsZero():
			return found(TopicHistory, "reaches back to revision %d, and holds no task's record", oldest)
		default:
			return found(TopicHistory, "reaches back to revision %d; the first record in it is from %s, %v ago",
				oldest, first.Format(time.RFC3339), time.Since(first).Round(time.Second))
		}
	}
}

// firstEvent returns when the first record from one revision to another was
// written, or the zero time if none was.
func (c *checker) firstEvent(ctx context.Context, from, until int64) (time.Time, error) {
	for update, err := range c.store.Watch(ctx, c.scope.Range(), from) {
		if err != nil {
			return time.Time{}, err
		}
		for _, entry := range update.Entries {
			if record, err := layout.DecodeRecord(entry.Value); err == nil && c.isRecord(entry.Key) {
				return record.At.Std(), nil
			}
		}
		if update.Revision >= until {
			break
		}
	}
	return time.Time{}, nil
}

func (c *checker) isRecord(key string) bool {
	queue, _ := layout.QueueOf(c.prefix, key)
	return c.keys(queue).Task.Range().Contains(key)
}
