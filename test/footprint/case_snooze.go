//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

const (
	snoozePayload = 100_000
	snoozeTime    = 50 * time.Second
	// restTime is longer than the 30 seconds between etcd's purges of its log.
	restTime  = 40 * time.Second
	logTarget = 400 * megabyte
)

// snooze writes a few tasks again and again, and measures the embedded server after a rest.
func (b *bench) snooze(ctx context.Context) error {
	if b.store != etcdStore {
		b.table.note("left out: it is about the embedded server", "")
		return nil
	}
	count := b.scale.count(20)
	peak, err := b.withUsualServe(ctx, 256*mebibyte, func(serve *server) error {
		err := serve.withQueue(ctx, func(q *delayqueue.Queue) error {
			request := delayqueue.Request{Payload: payloadOf(snoozePayload), MaxAttempts: math.MaxInt32}
			if err := fill(ctx, q, count, request); err != nil {
				return err
			}
			snoozes, err := keepSnoozing(ctx, q, shrink(b.scale, snoozeTime))
			// With less written than the log may hold, any server would meet the targets.
			written, least := size(snoozes*snoozePayload), shrink(b.scale, logTarget)
			b.table.judge("payload written", written, fmt.Sprint("over ", least), written > least)
			return err
		})
		if err != nil {
			return err
		}
		sleep(ctx, shrink(b.scale, restTime))
		heap, heapErr := serve.heap()
		log, logErr := logSize(serve.DataDir)
		if err := errors.Join(heapErr, logErr, serve.expectWaiting(ctx, count)); err != nil {
			return err
		}
		b.table.sizeUnder("heap at rest", heap, 250*megabyte)
		b.table.sizeUnder("write-ahead log at rest", log, logTarget)
		return nil
	})
	if err == nil {
		b.table.note("peak memory of `serve`", peak)
	}
	return err
}

// keepSnoozing puts off every task as fast as it can for a time, and returns how often it did.
func keepSnoozing(ctx context.Context, q *delayqueue.Queue, d time.Duration) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	var snoozes atomic.Int64
	err := q.Consume(ctx, delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
		snoozes.Add(1)
		return delayqueue.RetryAfter(time.Millisecond, errors.New("not yet")) // a loop of Snooze would be slowed
	}), delayqueue.ConsumeOptions{})
	return snoozes.Load(), err
}

// logSize adds up the files of etcd's write-ahead log.
func logSize(dataDir string) (total size, err error) {
	err = filepath.WalkDir(dataDir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Base(filepath.Dir(path)) != "wal" {
			return err
		}
		if info, err := os.Stat(path); err == nil { // the server may have just deleted it
			total += size(info.Size())
		}
		return nil
	})
	if err == nil && total == 0 {
		err = errors.New("the data folder has no write-ahead log")
	}
	return total, err
}
