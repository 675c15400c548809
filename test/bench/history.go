package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/delayq/delayq/backend"
)

const waitingWritesName = "writes to tasks that the limit held back (keys)"

// backlogKey finds the ID at the end of a task's record, claim and index entries.
var backlogKey = regexp.MustCompile(backlogMark + `\d+$`)

// A history reads from the store the writes to a queue after some revision.
type history struct {
	store backend.Store
	keys  backend.Range
	after int64
}

// startHistory starts at the present. The system must be delayq.
func (t *trial) startHistory(ctx context.Context) (history, error) {
	store := t.queue.(*delayq).store
	_, now, err := store.Get(ctx)
	return history{store: store, keys: backend.Prefix(t.target.Prefix + "/"), after: now}, err
}

// writesToWaiting counts the puts and deletes so far of the backlog's tasks that have not run.
// A consumer must be running them.
func (h history) writesToWaiting(ctx context.Context, big *bigGroupTally) (figure, error) {
	writes, err := h.backlogWrites(ctx)
	if err != nil {
		return figure{}, fmt.Errorf("read the store's history: %w", err)
	}
	if len(writes) == 0 {
		return figure{}, errors.New("the store's history shows no write even to the tasks that ran")
	}
	// A task that had just been claimed gets the time to start.
	if err := big.awaitMore(ctx, 2*tenantLimit); err != nil {
		return figure{}, err
	}
	held := figure{Name: waitingWritesName}
	for id, n := range writes {
		if !big.hasRun(id) {
			held.Value += float64(n)
		}
	}
	return held, nil
}

// backlogWrites counts the puts and deletes so far, by the ID of the backlog's task. It leaves
// out the delete of a timer, which is how every task falls due, with a limit or without.
func (h history) backlogWrites(ctx context.Context) (map[string]int, error) {
	_, now, err := h.store.Get(ctx)
	if err != nil {
		return nil, err
	}
	writes := map[string]int{}
	for update, err := range h.store.Watch(ctx, h.keys, h.after+1) {
		if err != nil {
			return nil, err
		}
		for _, entry := range update.Entries {
			fired := !entry.Exists() && strings.Contains(entry.Key, "/timer/")
			if id := backlogKey.FindString(entry.Key); id != "" && !fired {
				writes[id]++
			}
		}
		if update.Revision >= now {
			break
		}
	}
	return writes, nil
}
