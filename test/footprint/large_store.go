//go:build linux

package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// largeTaskTarget is for every process that reads or writes many tasks of the largest size.
const largeTaskTarget = 300 * mebibyte

// largeStore holds tasks of the largest size, with all their history.
type largeStore struct {
	*server
	count   int
	payload []byte
}

func (s *largeStore) checklist() *checklist { return newChecklist(s.count, s.payload) }

// largeStore fills the store for the first case that asks.
func (b *bench) largeStore(ctx context.Context) (*largeStore, error) {
	if b.large != nil {
		return b.large, nil
	}
	s := &largeStore{count: b.scale.count(1000), payload: payloadOf(delayqueue.MaxPayload)}
	data := size(s.count * len(s.payload))
	if err := needDisk(b.dir, 3*data); err != nil {
		return nil, err
	}
	// The history must fit in an eighth of Redis' quota. A quota reserves nothing.
	var err error
	if s.server, err = b.startStore(context.WithoutCancel(ctx), min(roomyQuota+10*data, 64<<30)); err != nil {
		return nil, err
	}
	err = s.withQueue(ctx, func(q *delayqueue.Queue) error {
		return fill(ctx, q, s.count, delayqueue.Request{Payload: s.payload, At: tomorrow()})
	})
	if err != nil {
		s.close()
		return nil, err
	}
	b.large = s
	return s, nil
}

func (b *bench) stopLargeStore() {
	if b.large != nil {
		b.large.close()
	}
}

func needDisk(dir string, need size) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	if free := size(disk.Bavail) * size(disk.Bsize); free < need {
		return fmt.Errorf("the store needs %v of disk, and %v is free; set TMPDIR to a larger one", need, free)
	}
	return nil
}

// reportReader runs one reader of the large tasks, and reports its peak memory.
func (b *bench) reportReader(what string, read func() (size, error)) {
	began := time.Now()
	peak, err := read()
	if err != nil {
		b.table.wrong(what, err)
		return
	}
	b.table.sizeUnder(fmt.Sprintf("peak memory of %s, which took %v", what, time.Since(began).Round(100*time.Millisecond)), peak, largeTaskTarget)
}
