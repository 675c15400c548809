package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	changesPerCommit = 64
	commitsInFlight  = 2
	// keysPerRevision limits the keys on one lease, and the timers that the alarm
	// deletes at once.
	keysPerRevision = 1000
	// bufferSize is more than the tasks of a burst, so a channel of this size never fills.
	bufferSize = 1 << 16
	// floorLeaseSeconds is longer than every workload, so only the alarm fires timers.
	floorLeaseSeconds = 2 * 60 * 60
)

// recordFields takes the place of what a record holds besides the payload.
var recordFields = strings.Repeat("e", 100)

// floor is delayq's keys, guards and group commit as bare etcd calls. It has no
// encoding, retries, election or recovery, and it stops at its first error.
type floor struct {
	client  *clientv3.Client
	prefix  string
	pending chan change

	alive      context.Context
	fail       context.CancelCauseFunc
	committers sync.WaitGroup

	mu       sync.Mutex // guards the lease, also while the next one is granted
	lease    clientv3.LeaseID
	keysLeft int
}

// A change is one task's transition.
type change struct {
	guards []clientv3.Cmp
	ops    []clientv3.Op
	// applied takes the commit's revision, and must not block.
	applied func(revision int64)
}

func openFloor(ctx context.Context, at target) (queue, error) { return newFloor(ctx, at) }

func newFloor(ctx context.Context, at target) (*floor, error) {
	client, err := dial(ctx, at.Endpoint)
	if err != nil {
		return nil, err
	}
	f := &floor{client: client, prefix: at.Prefix, pending: make(chan change, bufferSize)}
	f.alive, f.fail = context.WithCancelCause(ctx)
	for range commitsInFlight {
		f.committers.Go(func() { f.fail(f.commitPending()) })
	}
	return f, nil
}

func (f *floor) Close() error {
	f.fail(nil)
	f.committers.Wait()
	return f.client.Close()
}

func (f *floor) key(kind, name string) string { return f.prefix + "/" + kind + "/" + name }

func (f *floor) Enqueue(ctx context.Context, t task) error {
	lease, err := f.onLease(ctx)
	if err != nil {
		return err
	}
	return f.put(t, lease)
}

// put stores a task, with its timer on a lease.
func (f *floor) put(t task, lease clientv3.OpOption) error {
	entry, record := entryName(t.due, t.id), recordFields+string(t.payload)
	_, err := f.apply(change{
		guards: []clientv3.Cmp{missing(f.key("task", t.id))},
		ops: []clientv3.Op{
			clientv3.OpPut(f.key("task", t.id), record),
			clientv3.OpPut(f.key("due", entry), ""),
			clientv3.OpPut(f.key("timer", entry), record, lease),
		},
	})
	return err
}

// onLease returns the option that puts one more key on a shared lease.
func (f *floor) onLease(ctx context.Context) (clientv3.OpOption, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.keysLeft == 0 {
		granted, err := f.client.Grant(ctx, floorLeaseSeconds)
		if err != nil {
			return nil, fmt.Errorf("grant a lease: %w", err)
		}
		f.lease, f.keysLeft = granted.ID, keysPerRevision
	}
	f.keysLeft--
	return clientv3.WithLease(f.lease), nil
}

// apply waits for a change to be committed, and returns its revision.
func (f *floor) apply(c change) (int64, error) {
	revision := make(chan int64, 1)
	c.applied = func(r int64) { revision <- r }
	f.pending <- c
	return receive(f.alive, revision)
}

func (f *floor) commitPending() error {
	for {
		first, err := receive(f.alive, f.pending)
		if err != nil {
			return err
		}
		if err := f.commit(f.addPending([]change{first})); err != nil {
			return fmt.Errorf("commit: %w", err)
		}
	}
}

// addPending adds the changes that are pending already, and waits for no more.
func (f *floor) addPending(group []change) []change {
	for len(group) < changesPerCommit {
		select {
		case c := <-f.pending:
			group = append(group, c)
		default:
			return group
		}
	}
	return group
}

func (f *floor) commit(group []change) error {
	nested := make([]clientv3.Op, len(group))
	for i, c := range group {
		nested[i] = clientv3.OpTxn(c.guards, c.ops, nil)
	}
	reply, err := f.client.Txn(f.alive).Then(nested...).Commit()
	if err != nil {
		return err
	}
	for i, outcome := range reply.Responses {
		if !outcome.GetResponseTxn().GetSucceeded() {
			return errors.New("a guard did not hold")
		}
		group[i].applied(reply.Header.Revision)
	}
	return nil
}

func missing(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }
func exists(key string) clientv3.Cmp  { return clientv3.Compare(clientv3.CreateRevision(key), ">", 0) }
