package ledger_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// eventsAfter returns the events since a revision.
func (f *fixture) eventsAfter(revision int64) []ledger.Event {
	var entries []backend.Entry
	for update, err := range f.store.Watch(f.Context(), f.ledger.Keys.Root.Range(), revision+1) {
		f.check(err)
		if entries = append(entries, update.Entries...); update.Revision == f.revision() {
			break
		}
	}
	return f.ledger.Events(entries)
}

func TestEvents(t *testing.T) {
	fire := func(f *fixture) { f.fire("x") }
	cancel := func(f *fixture) { f.apply("x", state.Cancel) }
	wait := func(*fixture) { time.Sleep(2 * time.Hour) }
	for want, steps := range map[string][]step{
		"[enqueued due started done]":          {put, fire, run, wait},
		"[enqueued due]":                       {put, wait},
		"[enqueued cancelled]":                 {put, cancel, wait},
		"[enqueued rescheduled replaced]":      {put, move, put},
		"[enqueued due started done enqueued]": {put, run, put},
	} {
		inBubble(t, want, func(f *fixture) {
			f.take(steps)
			var got []string
			for _, event := range f.eventsAfter(0) {
				if got = append(got, string(event.Type)); string(event.Task.Payload) != "x" || event.At == 0 {
					f.Errorf("%+v lacks its payload or time", event)
				}
			}
			if fmt.Sprint(got) != want {
				f.Errorf("the events are %v", got)
			}
		})
	}
}

func TestCompleteUnderCompaction(t *testing.T) {
	const tasks = 150
	for compacted, reads := range map[int]int{0: 2, 1: 10, 77: 10, tasks: 16} {
		inBubble(t, strconv.Itoa(compacted), func(f *fixture) {
			for i := range tasks {
				f.put(strconv.Itoa(i))
			}
			start := f.revision()
			for i := range tasks {
				f.fire(strconv.Itoa(i))
			}
			events := f.eventsAfter(start)
			for i := 0; i < tasks; i += 2 {
				f.apply(strconv.Itoa(i), enqueue("newer", state.Replace))
			}
			f.store.Compact(start + 1 + int64(compacted))
			f.check(f.ledger.Complete(f.Context(), events))

			var got, want []string
			for _, event := range events {
				got = append(got, event.Task.ID+"="+string(event.Task.Payload))
			}
			for i := range tasks {
				if want = append(want, fmt.Sprintf("%d=%d", i, i)); i < compacted && i%2 == 0 {
					want[i] = fmt.Sprintf("%d=", i) // its record of that time is gone
				}
			}
			if !slices.Equal(got, want) {
				f.Errorf("the payloads are %v, want %v", got, want)
			}
			f.wantSmallGets(reads)
		})
	}
}

func TestAnEventThatARestoreUndidGetsNoOlderRecord(t *testing.T) {
	inBubble(t, "restored", func(f *fixture) {
		f.put("a")
		start := f.revision()
		f.fire("a")
		events := f.eventsAfter(start)
		events[0].Task.Due++ // as if it were of a replacement that the backup lacks
		f.put("b")
		f.store.Compact(f.revision())
		f.check(f.ledger.Complete(f.Context(), events))
		if events[0].Task.Exists() {
			f.Errorf("the event was given %+v", events[0].Task)
		}
	})
}

func TestAnEventThatARestoreUndidGetsNoRecordOfAnEarlierTaskWithItsID(t *testing.T) {
	for name, beforeBackup := range map[string]func(*fixture){
		"that was replaced":  func(*fixture) {},
		"that was cancelled": func(f *fixture) { f.apply("a", state.Cancel) },
	} {
		inBubble(t, name, func(f *fixture) {
			f.put("a")
			f.put("b")
			beforeBackup(f)
			start, backup := f.revision(), f.backUp()
			var overwrites ledger.RecentOverwrites
			f.put("a") // with the same due time
			overwrites.Note(f.eventsAfter(start))
			f.fire("a")
			f.fire("b")
			events := f.eventsAfter(start + 1)
			overwrites.Note(events)

			f.raiseRevision(backup, f.revision()+1)
			f.store.Store = backup
			f.compact()
			f.check(f.ledger.Complete(f.Context(), events))
			if events[0].Task.Exists() || !events[1].Task.Exists() {
				f.Errorf("the events are %+v, want a record only for b", events)
			}
		})
	}
}
