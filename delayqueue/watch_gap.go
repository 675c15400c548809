package delayqueue

import (
	"context"
	"fmt"
	"slices"
)

// explainGap adds the watcher's place and the remedy to an [ErrCompacted].
func (w *watcher) explainGap(err error) error {
	switch {
	case w.selects != nil:
		return fmt.Errorf("%w, and the replay is at %d", err, w.next)
	case w.saver != nil:
		return fmt.Errorf("%w, and the cursor is at %d; rebuild the gap, or move the cursor past it", err, w.next)
	default:
		return fmt.Errorf("%w, and the watch is at %d; rebuild the gap, or skip it", err, w.next)
	}
}

// rebuild reports a gap and yields what is left of it. Each event's Next is the
// start of the gap, so a watch that is cut short goes through all of it again.
func (w *watcher) rebuild(ctx context.Context, gap Gap) error {
	if w.last != 0 {
		w.last = max(w.last, gap.To) // a record does not show how it was in mid-gap
	}
	if err := w.yieldEvent(ctx, Event{Revision: gap.From, Next: gap.From, Type: EventGap, Gap: new(gap)}); err != nil {
		return err
	}
	for events, err := range w.queue.ledger.Rebuild(ctx, gap.From, gap.To) {
		if err != nil {
			return err
		}
		for _, e := range slices.DeleteFunc(events, w.unwanted) {
			event := w.queue.event(e)
			event.Next, event.Rebuilt = gap.From, true
			if err := w.yieldEvent(ctx, event); err != nil {
				return err
			}
		}
	}
	w.next = gap.To + 1
	w.saver.Handled(w.next)
	return nil
}
