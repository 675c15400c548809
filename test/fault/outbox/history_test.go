//go:build linux

package outbox_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// The keys that the history follows, as docs/format.md has them.
const (
	allKeys    = delayqueue.DefaultPrefix + "/v1/"
	taskKeys   = allKeys + "q/" + queueName + "/task/"
	markerKeys = allKeys + "outbox/"
	lockKeys   = allKeys + "lock/"
)

// effect is a change that a row made to a task.
type effect struct {
	event delayqueue.EventType
	// payload names the row that wrote the task. For a cancel, it is that of the cancelled task.
	payload string
}

// history is what a watch of the store has shown, from the first revision on.
type history struct {
	store backend.Store
	// onDone is told of each task that finishes.
	onDone func(id string)

	mu       sync.Mutex    // guards all that follows
	changed  chan struct{} // closed and replaced at each update
	err      error
	revision int64
	byID     map[string][]effect
	effects  int
	// writes counts the enqueues and replaces with each payload.
	writes map[string]int
	purged map[string]bool // by ID
	// markers has the revision at which each marker that exists was put.
	markers     map[string]int64
	markersSeen int
	// holder is the process ID of the relay that has the lock, or zero.
	holder int
}

func recordHistory(t *testing.T, store backend.Store, onDone func(id string)) *history {
	h := &history{
		store: store, onDone: onDone, changed: make(chan struct{}),
		byID: map[string][]effect{}, writes: map[string]int{}, purged: map[string]bool{}, markers: map[string]int64{},
	}
	var following sync.WaitGroup
	following.Go(func() {
		for next := int64(1); t.Context().Err() == nil; {
			for update, err := range store.Watch(t.Context(), backend.Prefix(allKeys), next) {
				if errors.Is(err, backend.ErrUnavailable) {
					break
				}
				if h.add(update, err) != nil {
					return
				}
				next = update.Revision + 1
			}
		}
	})
	t.Cleanup(following.Wait)
	return h
}

// add takes one step of the watch. After an error the history is of no more use.
func (h *history) add(update backend.Update, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range update.Entries {
		err = errors.Join(err, h.addEntry(entry))
	}
	h.revision, h.err = update.Revision, err
	close(h.changed)
	h.changed = make(chan struct{})
	return err
}

func (h *history) addEntry(entry backend.Entry) error {
	id, isTask := strings.CutPrefix(entry.Key, taskKeys)
	isMarker := strings.HasPrefix(entry.Key, markerKeys)
	switch {
	case isTask && entry.Exists():
		return h.addRecord(id, entry.Value)
	case isTask:
		h.purged[id] = true
	case isMarker && entry.Exists():
		h.markers[entry.Key] = entry.Modified
		h.markersSeen++
	case isMarker:
		delete(h.markers, entry.Key)
	case strings.HasPrefix(entry.Key, lockKeys):
		return h.addHolder(entry)
	}
	return nil
}

func (h *history) addRecord(id string, value []byte) error {
	line, payload, _ := bytes.Cut(value, []byte("\n"))
	var record struct{ Event delayqueue.EventType }
	if err := json.Unmarshal(line, &record); err != nil {
		return err
	}
	switch record.Event {
	case delayqueue.EventEnqueued, delayqueue.EventReplaced:
		h.writes[string(payload)]++
		fallthrough
	case delayqueue.EventCancelled:
		h.byID[id] = append(h.byID[id], effect{record.Event, string(payload)})
		h.effects++
	case delayqueue.EventDone:
		h.onDone(id)
	}
	return nil
}

func (h *history) addHolder(entry backend.Entry) (err error) {
	if h.holder = 0; !entry.Exists() {
		return nil
	}
	var lock struct{ Owner string } // HOST:PID
	if err := json.Unmarshal(entry.Value, &lock); err != nil {
		return err
	}
	h.holder, err = strconv.Atoi(lock.Owner[strings.LastIndex(lock.Owner, ":")+1:])
	return err
}

// await returns once a condition holds. It calls holds with the history locked.
func (h *history) await(ctx context.Context, what string, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		h.mu.Lock()
		done, changed, err := holds(), h.changed, h.err
		h.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
}

// catchUp returns once the history has all that the store has done so far.
func (h *history) catchUp(ctx context.Context) error {
	var now int64
	if err := retry(ctx, func(ctx context.Context) (err error) {
		_, now, err = h.store.Get(ctx)
		return err
	}); err != nil {
		return err
	}
	return h.await(ctx, "the watch to catch up", func() bool { return h.revision >= now })
}

// inspect calls read with the history locked.
func (h *history) inspect(read func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	read()
}

func (h *history) effectCount() (count int) {
	h.inspect(func() { count = h.effects })
	return count
}
