package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

const (
	// clockMargin is how far the writers' clocks may differ without a replay skipping an event at either
	// end of its period.
	clockMargin = 5 * time.Minute
	// revisionsPastUntil is how many revisions in a row must be past the period and its
	// margin to end a replay. It takes many, as one writer's clock may be far ahead.
	revisionsPastUntil = 64
)

// ReplayOptions select the past events that match all of the fields that are set.
type ReplayOptions struct {
	// From and To are the first and last revisions to include. With neither From
	// nor Since, the replay starts at [Queue.OldestRevision].
	From, To int64
	// Since and Until bound an event's Time. Since is included and Until is not.
	// A purge counts as being at the time of the event before it. The replay ends
	// once events were written five minutes after Until, so it leaves out a timer
	// that was due in the period and fired later than that. Many writes in a row
	// from a clock that is over five minutes fast also end it.
	Since, Until time.Time
	// Kind, Group and Priority are as in a [Filter]. They also let through a Partial event,
	// for which they are not known.
	Kind     string
	Group    string
	Priority *int
	IDPrefix string
	Types    []EventType
}

// Validate checks the options as [Queue.Replay] does. Its error matches [ErrInvalid].
func (o ReplayOptions) Validate() error {
	if o.To > 0 && o.To < o.From {
		return fmt.Errorf("%w: the last revision (%d) is before the first (%d); swap them", ErrInvalid, o.To, o.From)
	}
	return cmp.Or(
		limit.NotNegative("the first revision", o.From),
		limit.NotNegative("the last revision", o.To),
		Filter{Kind: o.Kind, Group: o.Group, Priority: o.Priority, IDPrefix: o.IDPrefix, Since: o.Since, Until: o.Until}.validate(),
		checkEventTypes(o.Types),
	)
}

// selector returns the part of the selection that needs no record. It must be
// shown every event, in order.
func (o ReplayOptions) selector() func(ledger.Event) bool {
	var clock layout.Time
	return func(e ledger.Event) bool {
		clock = cmp.Or(e.At, clock)
		return strings.HasPrefix(e.Task.ID, o.IDPrefix) && (clock == 0 || within(clock.Std(), o.Since, o.Until))
	}
}

// endFinder returns a test for the event after which history is past Until, or nil if
// there is no Until. It must be shown every event, in order. A time that is later than
// now comes from a wrong clock, and shows nothing.
func (o ReplayOptions) endFinder(now time.Time) func(ledger.Event) bool {
	if o.Until.IsZero() {
		return nil
	}
	end := o.Until.Add(clockMargin)
	var past, counted int64
	return func(e ledger.Event) bool {
		switch {
		case !e.HasWriteTime() || e.At.Std().After(now):
		case e.At.Std().Before(end):
			past = 0
		case e.Revision != counted:
			past, counted = past+1, e.Revision
		}
		return past >= revisionsPastUntil
	}
}

// OldestRevision returns the oldest revision, from one on, that a watch or replay can
// start from. That is from itself unless the store has compacted or skipped it; give 1
// to learn how far back history goes. It fails with [ErrAhead] if from is past the next.
func (q *Queue) OldestRevision(ctx context.Context, from int64) (int64, error) {
	oldest, err := q.ledger.Oldest(ctx, from)
	return oldest, fail("read history", "", err)
}

// Replay yields the selected events in order, up to the revision that the store
// had when it began. Its memory does not grow with the length of the history.
//
// An error is the last thing that it yields. It is [ErrCompacted] if From has been
// dropped, or if From is not set and no event that is left shows that history
// reaches back to Since. Set From to the oldest revision to take what there is.
func (q *Queue) Replay(ctx context.Context, options ReplayOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := q.whileOpen(ctx)
		defer cancel()
		w := watcher{queue: q, options: WatchOptions{Types: options.Types}, selects: options.selector(), endsAt: options.endFinder(q.ledger.Clock())}
		byRecord := Filter{Kind: options.Kind, Group: options.Group, Priority: options.Priority}
		w.yield = func(e Event, _ error) bool {
			return !e.Partial && !byRecord.matches(e.Task) || yield(e, nil)
		}
		var err error
		if w.next, w.last, err = q.replayRange(ctx, options); err == nil {
			err = w.followAndResume(ctx)
		}
		if err != nil && !errors.Is(err, errLoopLeft) {
			yield(Event{}, fail("replay", "", causeOf(ctx, err)))
		}
	}
}

// replayRange returns the first and last revisions that a replay has to read.
func (q *Queue) replayRange(ctx context.Context, o ReplayOptions) (from, last int64, err error) {
	if err := o.Validate(); err != nil {
		return 0, 0, err
	}
	now, err := q.ledger.Revision(ctx)
	if err != nil {
		return 0, 0, err
	}
	last = min(cmp.Or(o.To, now), now)
	if o.From == 0 {
		from, err = q.oldestFor(ctx, o, now)
	} else {
		from, err = q.startAt(ctx, o.From, now)
	}
	if err == nil && o.Since.Unix() > 0 {
		// No event is far ahead, and a stored time cannot hold every year.
		from, err = q.ledger.Seek(ctx, from, last, q.ledger.Now().Add(min(time.Until(o.Since), 0)-clockMargin))
	}
	return from, last, err
}

// oldestFor returns the oldest revision, unless the selection has a bound that
// may lie before it.
func (q *Queue) oldestFor(ctx context.Context, o ReplayOptions, now int64) (int64, error) {
	oldest, err := q.ledger.Oldest(ctx, 1)
	if err != nil || oldest == 1 {
		return oldest, err
	}
	compacted := &backend.CompactedError{Oldest: oldest}
	if o.To != 0 && o.To < oldest {
		return 0, compacted
	}
	if o.Since.IsZero() {
		return oldest, nil
	}
	times, err := q.ledger.WriteTimes(ctx, oldest, now)
	if err != nil || len(times) > 0 && times[0].Std().Before(o.Since) {
		return oldest, err
	}
	return 0, fmt.Errorf("%w, and the queue has no event left from before %s, so some since then may be gone",
		compacted, o.Since.Format(time.RFC3339))
}
