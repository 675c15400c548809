package picker_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/delayq/delayq/delayqueue/internal/consumer/picker"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const start = layout.Time(1000 * time.Hour)

// queue is a picker with the index that it reads, and a clock.
type queue struct {
	*picker.Picker
	now   layout.Time
	index []layout.IndexEntry // in order
	reads int
	// duringRead, if set, runs between a read and its answer.
	duringRead func()
}

func newQueue() *queue { return &queue{Picker: picker.New(), now: start} }

func (q *queue) put(indexEntry layout.IndexEntry) (sooner bool) {
	if i, found := slices.BinarySearch(q.index, indexEntry); !found {
		q.index = slices.Insert(q.index, i, indexEntry)
	}
	return q.Add(layout.Entry{IndexEntry: indexEntry})
}

func (q *queue) delete(indexEntry layout.IndexEntry) {
	if i, found := slices.BinarySearch(q.index, indexEntry); found {
		q.index = deleteAt(q.index, i)
	}
	q.Remove(indexEntry)
}

// deleteAt removes an element by moving the shorter side. The tests mostly delete near the
// front of long slices, where [slices.Delete] would move nearly everything each time.
func deleteAt[T any](s []T, i int) []T {
	if i >= len(s)/2 {
		return slices.Delete(s, i, i+1)
	}
	copy(s[1:], s[:i])
	return s[1:]
}

// next makes the reads that the picker asks for, and returns the step after them.
func (q *queue) next(limit int) picker.Step {
	for {
		step := q.Next(q.now, limit)
		if step.Read == nil {
			return step
		}
		q.reads++
		from, _ := slices.BinarySearch(q.index, step.Read.From)
		until, _ := slices.BinarySearch(q.index, step.Read.Until)
		var page []layout.Entry
		for _, indexEntry := range q.index[from:max(from, min(until, from+step.Read.Limit))] {
			page = append(page, layout.Entry{IndexEntry: indexEntry})
		}
		if q.duringRead != nil {
			q.duringRead()
		}
		q.Loaded(step.Read, page, until-from > len(page))
	}
}

// drain takes and deletes what is due.
func (q *queue) drain() (taken []layout.IndexEntry) {
	for step := q.next(100); len(step.Due) > 0; step = q.next(100) {
		for _, entry := range step.Due {
			q.delete(entry.IndexEntry)
			q.Finish(entry.IndexEntry)
			taken = append(taken, entry.IndexEntry)
		}
	}
	return taken
}

func check(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("20261230"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

var anyTime = rapid.SampledFrom([]time.Duration{0, 1, time.Second, 3 * time.Second, 5 * time.Second, time.Minute, 7 * time.Minute, time.Hour})

// model checks a picker against the whole index, which the picker never sees at once.
type model struct {
	*queue
	// running has the index entry that was taken for each ID, until it is finished.
	running map[string]layout.IndexEntry
	// wakeAt is when the picker's caller will look next, unless it is woken.
	wakeAt layout.Time
	bulks  int
}

func (m *model) wakeIf(sooner bool) {
	if sooner {
		m.wakeAt = 0
	}
}

// ready returns the first index entry that may be taken by a time.
func (m *model) ready(by layout.Time) layout.IndexEntry {
	for _, indexEntry := range m.index {
		if indexEntry.Time() > by {
			break
		}
		if m.running[indexEntry.ID()] == "" {
			return indexEntry
		}
	}
	return ""
}

func (m *model) putOne(t *rapid.T) {
	at := m.now.Add(anyTime.Draw(t, "delay") - anyTime.Draw(t, "age"))
	m.wakeIf(m.put(layout.NewIndexEntry(at, rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "id"))))
}

func (m *model) putMany(t *rapid.T) {
	if m.bulks++; m.bulks > 2 {
		t.Skip("enough for a quick test")
	}
	at := m.now.Add(anyTime.Draw(t, "delay"))
	indexEntries := make([]layout.IndexEntry, picker.WindowSize+10)
	for i := range indexEntries {
		indexEntries[i] = layout.NewIndexEntry(at, fmt.Sprintf("bulk%d-%05d", m.bulks, i))
		m.wakeIf(m.Add(layout.Entry{IndexEntry: indexEntries[i]}))
	}
	// No other index entry sorts between them, so one insert keeps the index in order.
	i, _ := slices.BinarySearch(m.index, indexEntries[0])
	m.index = slices.Insert(m.index, i, indexEntries...)
}

func (m *model) deleteFirst(t *rapid.T) {
	n := rapid.SampledFrom([]int{1, picker.WindowSize}).Draw(t, "count")
	first := m.index[:min(n, len(m.index))]
	m.index = m.index[len(first):]
	for _, indexEntry := range slices.Backward(first) {
		m.wakeIf(m.Remove(indexEntry))
	}
}

func (m *model) take(t *rapid.T) {
	if rapid.Bool().Draw(t, "a put races with the read") {
		m.duringRead = func() { m.put(layout.NewIndexEntry(m.now, "racer")); m.duringRead = nil }
	}
	step := m.next(rapid.IntRange(1, 50).Draw(t, "limit"))
	m.duringRead, m.wakeAt = nil, m.now.Add(step.Wait)
	for _, entry := range step.Due {
		indexEntry := entry.IndexEntry
		if want := m.ready(m.now); indexEntry != want {
			t.Fatalf("took %q, want %q", indexEntry, want)
		}
		m.running[indexEntry.ID()], m.wakeAt = indexEntry, 0
		m.delete(indexEntry)
	}
	if len(step.Due) == 0 && step.Wait <= 0 {
		t.Fatalf("nothing to do, and a wait of %v", step.Wait)
	}
}

func (m *model) finishAll(*rapid.T) {
	for _, indexEntry := range m.running {
		m.wakeIf(m.Finish(indexEntry))
	}
	clear(m.running)
}

func (m *model) invariants(t *rapid.T) {
	if missed := m.ready(m.wakeAt - 1); missed != "" {
		t.Fatalf("the caller sleeps until %d, past %q", m.wakeAt, missed)
	}
	if m.Held() > picker.WindowSize {
		t.Fatalf("the picker holds %d index entries", m.Held())
	}
}

// The index entries come in due order, never early and one at a time for an ID. The caller never sleeps
// past one, and the memory is bounded.
func TestThePickerAgreesWithTheWholeIndex(t *testing.T) {
	check(t, func(t *rapid.T) {
		m := &model{queue: newQueue(), running: make(map[string]layout.IndexEntry)}
		t.Repeat(map[string]func(*rapid.T){
			"put": m.putOne, "put many": m.putMany, "delete": m.deleteFirst, "take": m.take, "finish": m.finishAll,
			"wait":  func(t *rapid.T) { m.now = m.now.Add(anyTime.Draw(t, "time")) },
			"reset": func(*rapid.T) { m.Reset(); m.wakeAt = 0 },
			"":      m.invariants,
		})
	})
}

func TestAnIdleIndexIsHardlyRead(t *testing.T) {
	q := newQueue()
	q.put(layout.NewIndexEntry(start.Add(time.Minute), "a"))
	for q.now < start.Add(time.Hour) {
		q.drain()
		q.now = q.now.Add(q.next(1).Wait)
	}
	if len(q.index) != 0 || q.reads > 15 {
		t.Errorf("an hour took %d reads and left %v; want one read for every few minutes", q.reads, q.index)
	}
}

func TestAnIndexEntryThatWasTakenAndStaysInTheIndexComesAgain(t *testing.T) {
	q, indexEntry := newQueue(), layout.NewIndexEntry(start, "a")
	q.put(indexEntry)
	q.Finish(q.next(1).Due[0].IndexEntry)
	q.now = q.now.Add(q.next(1).Wait)
	if got := q.drain(); len(got) != 1 || q.now != start.Add(3*time.Second) {
		t.Errorf("took %v after %v, want the index entry again after 3s", got, q.now.Sub(start))
	}
}

func TestMalformedIndexEntriesAreLeftAlone(t *testing.T) {
	q, good := newQueue(), layout.NewIndexEntry(start, "a")
	for i := range picker.WindowSize + 1 {
		q.put(layout.IndexEntry(fmt.Sprint("0-", i)))
	}
	q.put(good)
	if got := q.drain(); !slices.Equal(got, []layout.IndexEntry{good}) {
		t.Errorf("took %v, want only %v", got, good)
	}
}
