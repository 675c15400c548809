package redis

import (
	"context"
	"slices"
	"sync"
	"time"
)

// The most that a feed keeps for the watches that are a little behind.
const (
	feedRevisions = 256
	feedBytes     = 2 << 20
)

// updateBytes is the most that a watch takes from a feed at a time, as it is for log.lua.
const updateBytes = 1 << 20

// feed shares the end of the log among a store's watches. It reads only while one of
// them waits.
type feed struct {
	read func(position int64, behind bool) (revisions []revision, ok bool)

	mu sync.Mutex
	// recent are the latest revisions up to last.
	recent []revision
	last   int64
	bytes  int
	// behind says that the last read may have left revisions unread.
	behind bool
	// readAt is when the last read ended. It is zero if that failed.
	readAt  time.Time
	reading *reading
}

// reading is a read that is under way until done is closed.
type reading struct {
	done chan struct{}
	ok   bool
}

// after waits for the revisions after a position. It returns nil if it cannot give
// them, for any reason: the caller's own read will tell which.
func (f *feed) after(ctx context.Context, position int64) []revision {
	for ctx.Err() == nil {
		revisions, next := f.take(position)
		if next == nil {
			return revisions
		}
		select {
		case <-next.done:
			if !next.ok {
				return nil
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// take returns the first revisions after a position, or else a reading to wait for.
func (f *feed) take(position int64) ([]revision, *reading) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reading == nil && time.Since(f.readAt) > blockFor { // no watch has been following
		f.recent, f.last, f.bytes = nil, position, 0
	}
	if position < f.last {
		if i := slices.IndexFunc(f.recent, func(r revision) bool { return r.previous == position }); i >= 0 {
			return slices.Clone(firstUpdate(f.recent[i:])), nil
		}
		return nil, nil
	}
	if f.reading == nil {
		f.reading = &reading{done: make(chan struct{})}
		go f.extend(f.last, f.behind)
	}
	return nil, f.reading
}

// firstUpdate cuts a list of revisions after the one that reaches updateBytes.
func firstUpdate(revisions []revision) []revision {
	bytes := 0
	for i, r := range revisions {
		if bytes += r.bytes; bytes >= updateBytes {
			return revisions[:i+1]
		}
	}
	return revisions
}

func (f *feed) extend(position int64, behind bool) {
	revisions, ok := f.read(position, behind)
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.recent) > feedRevisions || f.bytes > feedBytes {
		f.bytes -= f.recent[0].bytes
		f.recent[0] = revision{} // or the array would keep its entries alive
		f.recent = f.recent[1:]
	}
	f.behind = len(revisions) >= revisionsPerWait
	for _, r := range revisions {
		f.recent, f.last, f.bytes = append(f.recent, r), r.number, f.bytes+r.bytes
	}
	if f.readAt = time.Now(); !ok {
		f.readAt = time.Time{}
	}
	f.reading.ok = ok
	close(f.reading.done)
	f.reading = nil
}
