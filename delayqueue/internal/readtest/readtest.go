// Package readtest measures what is read from a store, for the tests of limits.
package readtest

import (
	"context"
	"sync"

	"github.com/delayq/delayq/backend"
)

// Usage is what some reads have cost.
type Usage struct {
	// Calls counts the calls of Get, List and Count.
	Calls int
	// Keys counts the keys that List returned, and LargestList is the most in one call.
	Keys, LargestList int
	// Values counts the values that were not empty.
	Values int
	// Bytes is the size of all values, and LargestRead is the most in one call.
	Bytes, LargestRead int
}

// Meter is a store that measures its reads. It is safe for concurrent use.
type Meter struct {
	backend.Store

	mu    sync.Mutex
	usage Usage
}

// Take returns the usage since it was last called.
func (m *Meter) Take() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := m.usage
	m.usage = Usage{}
	return usage
}

// Get implements [backend.Store].
func (m *Meter) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	entries, revision, err := m.Store.Get(ctx, refs...)
	m.record(0, entries)
	return entries, revision, err
}

// List implements [backend.Store].
func (m *Meter) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	page, err := m.Store.List(ctx, query)
	m.record(len(page.Entries), page.Entries)
	return page, err
}

// Count implements [backend.Store].
func (m *Meter) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	m.record(0, nil)
	return m.Store.Count(ctx, ranges...)
}

func (m *Meter) record(listed int, entries []backend.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	u, bytes := &m.usage, 0
	for _, entry := range entries {
		if len(entry.Value) > 0 {
			u.Values++
			bytes += len(entry.Value)
		}
	}
	u.Calls++
	u.Keys, u.LargestList = u.Keys+listed, max(u.LargestList, listed)
	u.Bytes, u.LargestRead = u.Bytes+bytes, max(u.LargestRead, bytes)
}
