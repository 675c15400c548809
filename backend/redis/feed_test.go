package redis

import (
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/delayq/delayq/backend"
)

func TestTheFeedLetsGoOfWhatItDrops(t *testing.T) {
	const small, large, largeBytes = 300, 20, 1 << 20
	var entries []weak.Pointer[backend.Entry]
	f := feed{read: func(position int64, _ bool) ([]revision, bool) {
		r := revision{number: position + 1, previous: position, entries: make([]backend.Entry, 1)}
		if position >= small {
			r.bytes, entries = largeBytes, append(entries, weak.Make(&r.entries[0]))
		}
		return []revision{r}, true
	}}
	for position := range int64(small + large) {
		if f.after(t.Context(), position); position < small {
			continue
		}
		runtime.GC()
		entries = slices.DeleteFunc(entries, func(entry weak.Pointer[backend.Entry]) bool { return entry.Value() == nil })
		if len(entries)*largeBytes > feedBytes+largeBytes {
			t.Fatalf("the feed holds %d revisions of 1 MiB", len(entries))
		}
	}
	runtime.KeepAlive(&f)
}

func TestTheFeedStopsWaitingWhileItIsBehind(t *testing.T) {
	sizes := []int64{1, revisionsPerWait, 100, 0, 1}
	var got []bool
	f := feed{read: func(position int64, behind bool) (revisions []revision, ok bool) {
		for i := range sizes[len(got)] {
			revisions = append(revisions, revision{number: position + i + 1, previous: position + i})
		}
		got = append(got, behind)
		return revisions, true
	}}
	for position := int64(1); len(got) < len(sizes); {
		position += int64(len(f.after(t.Context(), position)))
	}
	if want := []bool{false, false, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("the reads were told %v, want %v", got, want)
	}
}
