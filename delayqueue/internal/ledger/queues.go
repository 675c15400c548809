package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

const (
	// A page has keysPerQueue keys for each queue that the page before named. So one
	// page names many small queues, and little is listed of a large one.
	keysPerQueue        = 64
	maxQueueKeysPerPage = 512

	// Names are remembered if there are more than fewQueues, and a page held fewer than
	// minQueuesPerPage on average. Otherwise listing again is cheaper than counting,
	// which takes time for every key.
	fewQueues        = 100
	minQueuesPerPage = 48
)

// QueueFinder names the queues that have anything in a store. A store cannot list its
// folders, so finding many large queues takes a call for each. A finder that is kept
// then remembers the names, and its next search only has to check them, many in a call.
//
// The zero QueueFinder is ready to use, with one store and prefix. It is safe for
// concurrent use.
type QueueFinder struct {
	mu    sync.Mutex
	known []string // in key order; replaced, and never changed
}

// Sorted returns all names in order.
func (f *QueueFinder) Sorted(ctx context.Context, store backend.Store, prefix string) ([]string, error) {
	names := []string{}
	for name, err := range f.Names(ctx, store, prefix) {
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names, nil
}

// Names yields the names in the order of their keys, where "a-b/" is before "a/". An
// error is the last thing that it yields.
func (f *QueueFinder) Names(ctx context.Context, store backend.Store, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		f.mu.Lock()
		known := f.known
		f.mu.Unlock()
		s := &queueSearch{store: store, prefix: prefix, yield: yield, unchecked: known}
		err := s.run(ctx)
		// A search that ran out of time is remembered too, so that the next gets further.
		if len(known) > 0 || len(s.found) < s.lists*minQueuesPerPage {
			f.mu.Lock()
			f.known = s.toRemember(err == nil)
			f.mu.Unlock()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield("", err)
		}
	}
}

// queueSearch is one run of [QueueFinder.Names].
type queueSearch struct {
	store  backend.Store
	prefix string
	yield  func(string, error) bool

	// found are the names so far, and unchecked are the remembered ones that follow them.
	found, unchecked []string
	lists            int
}

// toRemember returns no names if they are all there are, and few enough to list again.
func (s *queueSearch) toRemember(finished bool) []string {
	if finished && len(s.found) <= fewQueues {
		return nil
	}
	return slices.Concat(s.found, s.unchecked)
}

// run counts the keys of each remembered queue and those before it, which are of new
// queues. It lists only where it knows of no queue.
func (s *queueSearch) run(ctx context.Context) error {
	rest := layout.Queues(s.prefix).Range()
	for names := range slices.Chunk(s.unchecked, backend.MaxOperations/2) {
		var ranges []backend.Range
		for _, name := range names {
			own := layout.NewKeys(s.prefix, name).Root.Range()
			ranges = append(ranges, backend.Range{Start: rest.Start, End: own.Start}, own)
			rest.Start = own.End
		}
		counts, err := s.store.Count(ctx, ranges...)
		if err != nil {
			return err
		}
		for i, name := range names {
			if counts[2*i] > 0 {
				if err := s.list(ctx, ranges[2*i]); err != nil {
					return err
				}
			}
			if s.unchecked = s.unchecked[1:]; counts[2*i+1] > 0 && !s.add(name) {
				return errStopped
			}
		}
	}
	return s.list(ctx, rest)
}

// list finds the queues in a range. It skips the keys of a queue that it has named.
func (s *queueSearch) list(ctx context.Context, rest backend.Range) error {
	for size, more := keysPerQueue, true; more; {
		s.lists++
		page, err := s.store.List(ctx, backend.Query{Range: rest, Limit: size, KeysOnly: true, Wide: true})
		if err != nil {
			return err
		}
		before := len(s.found)
		for _, entry := range page.Entries {
			if entry.Key < rest.Start {
				continue
			}
			name, nested := layout.QueueOf(s.prefix, entry.Key)
			rest.Start = backend.Successor(entry.Key)
			if nested && limit.Name("queue", name) == nil {
				if !s.add(name) {
					return errStopped
				}
				rest.Start = layout.NewKeys(s.prefix, name).Root.Range().End
			}
		}
		size = min(keysPerQueue*max(1, len(s.found)-before), maxQueueKeysPerPage)
		more = page.More && rest.Start < rest.End
	}
	return nil
}

// add reports whether to go on.
func (s *queueSearch) add(name string) bool {
	s.found = append(s.found, name)
	return s.yield(name, nil)
}
