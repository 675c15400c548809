package redis

import (
	"context"
	"iter"

	"github.com/delayq/delayq/backend"
)

// Watch implements [backend.Store]. The watches that are up to date share one
// connection, and each of the others reads the log for itself.
func (s *Store) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		if err := s.watch(ctx, keys, from, func(update backend.Update) bool { return yield(update, nil) }); err != nil {
			yield(backend.Update{}, err)
		}
	}
}

func (s *Store) watch(ctx context.Context, keys backend.Range, from int64, yield func(backend.Update) bool) error {
	if from < 0 {
		return invalid("revision %d is negative", from)
	}
	position, revisions, err := s.readLog(ctx, from-1)
	if err != nil || !yield(backend.Update{Revision: position}) {
		return err
	}
	for err == nil {
		if len(revisions) > 0 {
			update := updateOf(revisions, keys)
			if position = update.Revision; !yield(update) {
				return nil
			}
		}
		if revisions = s.feed.after(ctx, position); revisions == nil {
			if _, revisions, err = s.readLog(ctx, position); err == nil && revisions == nil {
				sleep(ctx, retryPause) // only the feed has a fault
			}
		}
	}
	return err
}

func updateOf(revisions []revision, keys backend.Range) backend.Update {
	update := backend.Update{Revision: revisions[len(revisions)-1].number}
	for _, r := range revisions {
		for _, entry := range r.entries {
			if keys.Contains(entry.Key) {
				update.Entries = append(update.Entries, entry)
			}
		}
	}
	return update
}
