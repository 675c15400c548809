package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// entryName names a task's timer and index entry, so that they sort by due time.
func entryName(due time.Time, id string) string { return fmt.Sprintf("%019d/%s", due.UnixNano(), id) }

type timer struct {
	entry string
	due   time.Time
}

// floorConsumer is the only consumer of a floor queue. It sees only the tasks
// that are enqueued after it has joined.
type floorConsumer struct {
	*floor
	consumer
	member string
	armed  chan timer
	fired  chan string
	done   atomic.Int64
	stop   context.CancelCauseFunc
}

func (f *floor) Consume(ctx context.Context, options consumer) error { return f.consume(ctx, options) }

// consume applies the filters to its watch of the timers.
func (f *floor) consume(ctx context.Context, options consumer, filters ...clientv3.OpOption) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(f.alive, func() { stop(context.Cause(f.alive)) })()
	c := &floorConsumer{
		floor: f, consumer: options, member: f.key("consumer", floorName),
		armed: make(chan timer, bufferSize), fired: make(chan string, bufferSize), stop: stop,
	}
	joined, err := f.client.Put(ctx, c.member, "")
	if err != nil {
		return fmt.Errorf("join: %w", err)
	}
	var loops sync.WaitGroup
	loops.Go(func() { stop(c.watchTimers(ctx, joined.Header.Revision, filters)) })
	loops.Go(func() { stop(c.runAlarm(ctx)) })
	for range c.handlers {
		loops.Go(func() { stop(c.work(ctx)) })
	}
	c.joined()
	loops.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (c *floorConsumer) watchTimers(ctx context.Context, from int64, filters []clientv3.OpOption) error {
	timers := c.key("timer", "")
	for update := range c.client.Watch(ctx, timers, append(filters, clientv3.WithPrefix(), clientv3.WithRev(from))...) {
		if err := update.Err(); err != nil {
			return fmt.Errorf("watch: %w", err)
		}
		for _, event := range update.Events {
			entry := string(event.Kv.Key[len(timers):])
			if event.Type == clientv3.EventTypeDelete {
				c.fired <- entry
				continue
			}
			digits, _, _ := strings.Cut(entry, "/")
			nanos, err := strconv.ParseInt(digits, 10, 64)
			if err != nil {
				return fmt.Errorf("timer %q: %w", entry, err)
			}
			c.armed <- timer{entry: entry, due: time.Unix(0, nanos)}
		}
	}
	return errors.New("the watch ended")
}

// runAlarm fires the timers when they are due. It holds every timer, in the order of their keys.
func (c *floorConsumer) runAlarm(ctx context.Context) error {
	var timers []timer
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case t := <-c.armed:
			place := sort.Search(len(timers), func(i int) bool { return timers[i].entry > t.entry })
			timers = slices.Insert(timers, place, t)
		case <-alarm.C:
			n, err := c.fireDue(ctx, timers[:min(len(timers), keysPerRevision)])
			if err != nil {
				return fmt.Errorf("fire timers: %w", err)
			}
			timers = timers[n:]
		}
		if len(timers) > 0 {
			alarm.Reset(time.Until(timers[0].due))
		}
	}
}

// fireDue deletes the timers that are due as one range, and says how many.
func (c *floorConsumer) fireDue(ctx context.Context, timers []timer) (int, error) {
	now := time.Now()
	n := sort.Search(len(timers), func(i int) bool { return timers[i].due.After(now) })
	if n == 0 {
		return 0, nil
	}
	first, last := c.key("timer", timers[0].entry), c.key("timer", timers[n-1].entry)
	_, err := c.client.Delete(ctx, first, clientv3.WithRange(last+"\x00"))
	return n, err
}

// work runs one task at a time. It waits until the claim is stored, but not the result.
func (c *floorConsumer) work(ctx context.Context) error {
	for {
		entry, err := receive(ctx, c.fired)
		if err != nil {
			return err
		}
		_, id, _ := strings.Cut(entry, "/")
		fencingToken, err := c.claim(entry, id)
		if err != nil {
			return err
		}
		c.handle(ctx, id)
		if err := c.finish(ctx, id, fencingToken); err != nil {
			return err
		}
	}
}

func (c *floorConsumer) claim(entry, id string) (fencingToken int64, err error) {
	due := c.key("due", entry)
	return c.apply(change{
		guards: []clientv3.Cmp{exists(c.member), exists(due), missing(c.key("timer", entry))},
		ops: []clientv3.Op{
			clientv3.OpDelete(due),
			clientv3.OpPut(c.key("run", id), floorName),
			clientv3.OpGet(c.key("task", id)),
		},
	})
}

// doneRecord is as long as the record that was enqueued.
var doneRecord = recordFields + string(payload)

func (c *floorConsumer) finish(ctx context.Context, id string, fencingToken int64) error {
	retention, err := c.onLease(ctx)
	if err != nil {
		return err
	}
	claim := c.key("run", id)
	c.pending <- change{
		guards: []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(claim), "=", fencingToken)},
		ops:    []clientv3.Op{clientv3.OpDelete(claim), clientv3.OpPut(c.key("task", id), doneRecord, retention)},
		applied: func(int64) {
			if c.done.Add(1) == int64(c.count) {
				c.stop(nil)
			}
		},
	}
	return nil
}
