package etcd_test

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestWatchAcrossARestart(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	store := open(t, server.URL())
	first := watch(t, store, "app/", 0)
	first.reach(1)
	seen := put(t, store, "app/a")
	first.reach(seen)

	server.Restart()
	wantError(t, first.end(), backend.ErrUnavailable)
	missed := put(t, store, "app/b")
	if entries := watch(t, store, "app/", seen+1).reach(missed); len(entries) != 1 || entries[0].Key != "app/b" {
		t.Errorf("the next watch gave %v, want app/b", entries)
	}
}

func TestWatchEndsWhenTheStoreFallsBehind(t *testing.T) {
	t.Parallel()
	// Reads go to an empty server from some point on, as if it had been restored.
	restored := etcdtest.Start(t, etcdtest.Options{}).Client().ActiveConnection()
	var diverted atomic.Bool
	divert := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if diverted.Load() && method == pb.KV_Range_FullMethodName {
			return restored.Invoke(ctx, method, request, reply, options...)
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	store := etcd.New(dial(t, etcdtest.Start(t, etcdtest.Options{}).Client().Endpoints()[0], grpc.WithChainUnaryInterceptor(divert)))
	revision := put(t, store, "app/a")
	w := watch(t, store, "app/", 0)
	w.reach(revision)
	diverted.Store(true)
	wantError(t, w.end(), backend.ErrAhead)
}

func TestSlowWatcherMissesNothing(t *testing.T) {
	t.Parallel()
	outrunAWatcher(t, etcd.Patient(etcdtest.New(t)))
}

// outrunAWatcher writes more than the buffers between server and watcher hold,
// and more revisions than the server replays in one pass.
func outrunAWatcher(t *testing.T, store backend.Store) {
	t.Helper()
	const count = 1200
	live := watch(t, store, "app/", 0)
	live.reach(1)
	value := make([]byte, 2<<10)
	for i := range count {
		_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(fmt.Sprint("app/", i), value, 0)}})
		check(t, err)
	}
	last := put(t, store, "other/a")
	for name, w := range map[string]watcher{"live": live, "replaying": watch(t, store, "app/", last-count)} {
		if got := len(w.reach(last)); got != count {
			t.Errorf("the %s watch reported the last revision after %d of %d entries", name, got, count)
		}
	}
}

func dial(t *testing.T, address string, options ...grpc.DialOption) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{address}, Logger: zap.NewNop(), DialOptions: options})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

type watcher struct {
	t    *testing.T
	next func() (backend.Update, error, bool)
	stop func()
}

func watch(t *testing.T, store backend.Store, prefix string, from int64) watcher {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	next, stop := iter.Pull2(store.Watch(ctx, backend.Prefix(prefix), from))
	t.Cleanup(func() { cancel(); stop() })
	return watcher{t: t, next: next, stop: stop}
}

// reach returns the entries that arrive until the watch reports a revision.
func (w watcher) reach(revision int64) (entries []backend.Entry) {
	w.t.Helper()
	for {
		update, err, _ := w.next()
		check(w.t, err)
		if entries = append(entries, update.Entries...); update.Revision >= revision {
			return entries
		}
	}
}

func (w watcher) end() error {
	for {
		if _, err, more := w.next(); err != nil || !more {
			return err
		}
	}
}

func TestALargeReplayComesInPartsOfWholeRevisions(t *testing.T) {
	t.Parallel()
	const commits, perCommit = 6, 250 * 10
	store := etcd.Patient(etcdtest.New(t))
	for range commits {
		changes := make([]backend.Change, 250)
		for i := range perCommit {
			changes[i/10].Writes = append(changes[i/10].Writes, backend.Put(fmt.Sprint("app/", i), nil, 0))
		}
		_, err := store.Commit(t.Context(), changes...)
		check(t, err)
	}
	seen := 0
	for update, err := range store.Watch(t.Context(), backend.Prefix("app/"), 1) {
		check(t, err)
		if n := len(update.Entries); n%perCommit != 0 || n > 2*perCommit {
			t.Fatalf("an update has %d entries, from revisions of %d", n, perCommit)
		}
		if seen += len(update.Entries); seen == commits*perCommit {
			return
		}
	}
}

func TestTheFirstUpdateFromThePastNeedsNoWatcher(t *testing.T) {
	t.Parallel()
	var streams atomic.Int32
	count := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		streams.Add(1)
		return open(ctx, kind, conn, method, options...)
	}
	store := etcd.New(dial(t, etcdtest.Start(t, etcdtest.Options{}).Client().Endpoints()[0], grpc.WithChainStreamInterceptor(count)))
	revision := put(t, store, "app/a")
	streams.Store(0)
	w := watch(t, store, "app/", revision)
	if w.reach(revision - 1); streams.Load() != 0 {
		t.Errorf("the first update took %d streams", streams.Load())
	}
	if entries := w.reach(revision); len(entries) != 1 {
		t.Errorf("got %v, want app/a", entries)
	}
}
