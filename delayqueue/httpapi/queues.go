package httpapi

import (
	"cmp"
	"slices"
	"sync"

	"github.com/delayq/delayq/delayqueue"
)

// maxOpen is how many queues stay open with no request using them.
const maxOpen = 1000

// queues keeps queues open between requests, so that their writes share commits
// and leases.
type queues struct {
	open func(name string) (*delayqueue.Queue, error)
	// uses counts the queues that are lent out or being closed.
	uses sync.WaitGroup

	mu     sync.Mutex
	byName map[string]*openQueue
	clock  int64 // counts the loans
	closed bool
}

type openQueue struct {
	*delayqueue.Queue
	users    int
	lastUsed int64
}

func newQueues(open func(string) (*delayqueue.Queue, error)) *queues {
	return &queues{open: open, byName: make(map[string]*openQueue)}
}

// borrow returns a queue that stays open until it is given back.
func (qs *queues) borrow(name string) (*openQueue, error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.closed {
		return nil, delayqueue.ErrClosed
	}
	q := qs.byName[name]
	if q == nil {
		opened, err := qs.open(name)
		if err != nil {
			return nil, err
		}
		if len(qs.byName) >= maxOpen {
			qs.closeIdlestLocked()
		}
		q = &openQueue{Queue: opened}
		qs.byName[name] = q
	}
	qs.uses.Add(1)
	qs.clock++
	q.users, q.lastUsed = q.users+1, qs.clock
	return q, nil
}

func (qs *queues) giveBack(q *openQueue) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.users--
	qs.uses.Done()
}

// closeIdlestLocked makes room for one more queue, as far as there are idle ones to
// close. That may be many, after more than maxOpen were in use at once.
func (qs *queues) closeIdlestLocked() {
	var idle []*openQueue
	for _, q := range qs.byName {
		if q.users == 0 {
			idle = append(idle, q)
		}
	}
	slices.SortFunc(idle, func(a, b *openQueue) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	for _, q := range idle[:min(len(idle), len(qs.byName)+1-maxOpen)] {
		delete(qs.byName, q.Name())
		qs.uses.Go(func() { _ = q.Close() })
	}
}

// close waits for every queue to be given back, and closes it.
func (qs *queues) close() {
	qs.mu.Lock()
	qs.closed = true // so byName is now only read
	qs.mu.Unlock()
	qs.uses.Wait()
	var closing sync.WaitGroup
	for _, q := range qs.byName {
		closing.Go(func() { _ = q.Close() })
	}
	closing.Wait()
}
