package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A bigGroupTally records which of the backlog's tasks have run.
type bigGroupTally struct {
	mu            sync.Mutex
	ran           map[string]bool
	running, most int
}

func newBigGroupTally() *bigGroupTally { return &bigGroupTally{ran: map[string]bool{}} }

// work is the handler of the big group's tasks in this process.
func (b *bigGroupTally) work(id string) {
	b.started(id)
	b.addRunning(1)
	defer b.addRunning(-1)
	time.Sleep(bigGroupWork)
}

func (b *bigGroupTally) started(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ran[id] = true
}

func (b *bigGroupTally) addRunning(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running += n
	b.most = max(b.most, b.running)
}

func (b *bigGroupTally) mostAtOnce() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.most
}

func (b *bigGroupTally) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.ran)
}

func (b *bigGroupTally) hasRun(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ran[id]
}

// awaitMore returns once n more tasks have started.
func (b *bigGroupTally) awaitMore(ctx context.Context, n int) error {
	want := b.count() + n
	if err := await(ctx, func() bool { return b.count() >= want }); err != nil {
		return fmt.Errorf("the big group stopped after %d tasks: %w", b.count(), err)
	}
	return nil
}
