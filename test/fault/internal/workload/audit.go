package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/history"
)

// Auditor logs every change to the queue's keys, straight from the store. The
// store must not be compacted past what it has reached.
type Auditor struct {
	actor   Actor
	reached atomic.Int64
	// admitted is the bytes of payload in the new tasks that it has logged.
	admitted atomic.Int64
}

// NewAuditor returns an auditor that starts from the first revision.
func NewAuditor(store backend.Store, log func(history.Entry)) *Auditor {
	return &Auditor{actor: Actor{Name: "auditor", Store: store, Log: log}}
}

// Reached returns the revision up to which everything is logged.
func (a *Auditor) Reached() int64 { return a.reached.Load() }

// Compactable returns Reached, and logs that history may be dropped up to there.
func (a *Auditor) Compactable() int64 {
	revision := a.Reached()
	a.actor.log(history.Entry{Compacted: revision})
	return revision
}

// Resume makes the next Run start at a revision, the first after a restore.
func (a *Auditor) Resume(revision int64) { a.reached.Store(revision - 1) }

// Await returns once a revision is reached.
func (a *Auditor) Await(ctx context.Context, revision int64) error {
	for a.Reached() < revision {
		if !sleep(ctx, 10*time.Millisecond) {
			return fmt.Errorf("the auditor is at revision %d of %d: %w", a.Reached(), revision, ctx.Err())
		}
	}
	return nil
}

// Run logs until ctx ends, through any outage. It fails if it has missed something.
func (a *Auditor) Run(ctx context.Context) error {
	for {
		err := a.follow(ctx)
		if errors.Is(err, backend.ErrCompacted) || errors.Is(err, errUnreadable) {
			return fmt.Errorf("audit from revision %d: %w", a.Reached()+1, err)
		}
		if !sleep(ctx, 50*time.Millisecond) {
			return nil
		}
	}
}

func (a *Auditor) follow(ctx context.Context) error {
	for update, err := range a.actor.Store.Watch(ctx, backend.Prefix(root), a.Reached()+1) {
		if err != nil {
			return err
		}
		for _, entry := range update.Entries {
			change, err := decode(entry)
			if err != nil {
				return fmt.Errorf("%w: %q: %w", errUnreadable, entry.Key, err)
			}
			if change != nil {
				a.actor.log(history.Entry{Change: change})
				a.admitted.Add(change.Admitted())
			}
		}
		a.reached.Store(update.Revision)
	}
	return nil
}

var errUnreadable = errors.New("a key is not in the stored format")

// decode returns nil for a key that the checker has no use for.
func decode(entry backend.Entry) (change *history.Change, err error) {
	change = &history.Change{Revision: entry.Modified, Deleted: !entry.Exists()}
	change.Folder, change.ID, _ = strings.Cut(strings.TrimPrefix(entry.Key, root), "/")
	switch change.Folder {
	case "due", "timer", "dead", "cancelled":
		var nanos string
		nanos, change.ID, _ = strings.Cut(change.ID, "/")
		change.Time, err = strconv.ParseInt(nanos, 10, 64)
	case "task", "run", "consumer":
		if head, payload, _ := bytes.Cut(entry.Value, []byte("\n")); entry.Exists() {
			change.Payload, change.PayloadBytes = labelOf(payload), int64(len(payload))
			err = json.Unmarshal(head, &change.Value)
		}
	case "probe":
	default:
		return nil, nil
	}
	return change, err
}
