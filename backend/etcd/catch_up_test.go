package etcd_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

// etcd lets 512 watchers catch up at a time. The only key is deleted again, so no
// read of the store would show that a watch has missed it.
//
// It runs alone, since its thousands of goroutines would starve the other tests.
func TestAThousandWatchesCatchUpWithoutAGap(t *testing.T) {
	installed, admin := runProgram(t)
	store := etcd.Patient(open(t, installed.URL()))
	first := put(t, store, "app/a")
	_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Delete("app/a")}})
	check(t, err)
	last := put(t, store, "other/a")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var gaps atomic.Int32
	replay := func(prefix string, want int) {
		got, err := countEntries(ctx, store, prefix, first, last)
		if err != nil {
			t.Error(err)
		} else if got != want {
			gaps.Add(1)
		}
	}
	stopOthers := keepOthersBehind(t, admin)
	var busy, quiet sync.WaitGroup
	for range 10 { // these must reach the end with no event to go by
		quiet.Go(func() { replay("quiet/", 0) })
	}
	for range 1000 {
		busy.Go(func() { replay("app/", 2) })
	}
	busy.Wait()
	stopOthers()
	quiet.Wait()
	if count := gaps.Load(); count > 0 {
		t.Errorf("%d watches reported the last revision with the wrong entries", count)
	}
}

// keepOthersBehind makes a watch wait for its turn however fast the machine is. An
// old etcd keeps compacted watchers among those that are behind, if there are over 512.
func keepOthersBehind(t *testing.T, client *clientv3.Client) (stop func()) {
	t.Helper()
	const streams, perStream = 128, 32 // etcd drops them from a stream that has many
	ctx, stop := context.WithCancel(t.Context())
	compacted := &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{
		CreateRequest: &pb.WatchCreateRequest{Key: []byte("other/a"), StartRevision: -2},
	}}
	for range streams {
		stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(ctx)
		check(t, err)
		go func() {
			for {
				if _, err := stream.Recv(); err != nil {
					return
				}
			}
		}()
		for range perStream {
			check(t, stream.Send(compacted))
		}
	}
	return stop
}

// countEntries returns how many entries a watch gives before it reports a revision.
func countEntries(ctx context.Context, store backend.Store, prefix string, from, until int64) (count int, err error) {
	for update, err := range store.Watch(ctx, backend.Prefix(prefix), from) {
		if count += len(update.Entries); err != nil || update.Revision >= until {
			return count, err
		}
	}
	return count, ctx.Err()
}
