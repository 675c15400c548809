package workload

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

// Watch logs the events under a cursor until ctx ends.
func (a Actor) Watch(ctx context.Context, cursor string) error {
	if err := a.watch(ctx, delayqueue.WatchOptions{Name: cursor}); ctx.Err() == nil {
		return err
	}
	return nil
}

// CatchUp logs the events under a cursor up to the present.
func (a Actor) CatchUp(ctx context.Context, cursor string) error {
	return a.watch(ctx, delayqueue.WatchOptions{Name: cursor, NoFollow: true})
}

// watch starts again after any error, as a service's supervisor would.
func (a Actor) watch(ctx context.Context, options delayqueue.WatchOptions) error {
	q, err := a.open()
	if err != nil {
		return err
	}
	defer q.Close()
	options.From, options.Rebuild = 1, true
	for {
		if err := a.watchOnce(ctx, q, options); err == nil || !sleep(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func (a Actor) watchOnce(ctx context.Context, q *delayqueue.Queue, options delayqueue.WatchOptions) error {
	a.log(history.Entry{Seen: &history.Seen{Cursor: options.Name, Type: "opened"}})
	for event, err := range q.Watch(ctx, options) {
		seen := history.Seen{Cursor: options.Name, Type: string(event.Type), Revision: event.Revision}
		switch {
		case err != nil:
			return err
		case event.Rebuilt:
			continue
		case event.Gap != nil:
			seen.GapTo = event.Gap.To
		default:
			seen.ID, seen.Payload = event.Task.ID, labelOf(event.Task.Payload)
		}
		a.log(history.Entry{Seen: &seen})
	}
	return nil
}
