package etcd_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

// streamCounter keeps the streams that a client opens.
type streamCounter struct {
	mu      sync.Mutex
	streams []context.Context
}

func (c *streamCounter) option() grpc.DialOption {
	return grpc.WithChainStreamInterceptor(func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		c.mu.Lock()
		c.streams = append(c.streams, ctx)
		c.mu.Unlock()
		return open(ctx, kind, conn, method, options...)
	})
}

func (c *streamCounter) count() (opened, stillOpen int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ctx := range c.streams {
		if ctx.Err() == nil {
			stillOpen++
		}
	}
	return len(c.streams), stillOpen
}

func (c *streamCounter) wantOpen(t *testing.T, want int) {
	t.Helper()
	if _, got := c.count(); got != want {
		t.Errorf("%d streams are open, want %d", got, want)
	}
}

func countedStore(t *testing.T, options ...grpc.DialOption) (*etcd.Store, *streamCounter) {
	t.Helper()
	streams := new(streamCounter)
	address := etcdtest.Start(t, etcdtest.Options{}).Client().Endpoints()[0]
	return etcd.Patient(etcd.New(dial(t, address, append(options, streams.option())...))), streams
}

// liveWatch returns a watch from now on that has had its first update.
func liveWatch(t *testing.T, store backend.Store, prefix string) watcher {
	t.Helper()
	w := watch(t, store, prefix, 0)
	w.reach(1)
	return w
}

func wantKeys(t *testing.T, entries []backend.Entry, want ...string) {
	t.Helper()
	got := make([]string, len(entries))
	for i, entry := range entries {
		got[i] = entry.Key
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got the keys %v, want %v", got, want)
	}
}

func TestLiveWatchesShareOneStream(t *testing.T) {
	t.Parallel()
	store, streams := countedStore(t)
	// One revision then has more responses than etcd queues for a stream.
	watches, changes := make([]watcher, 200), make([]backend.Change, 200)
	for i := range watches {
		watches[i], changes[i] = liveWatch(t, store, fmt.Sprint("app/", i, "/")), putting(fmt.Sprint("app/", i, "/a"))
	}
	_, err := store.Commit(t.Context(), changes...)
	check(t, err)
	last := put(t, store, "other/a")
	for i, w := range watches {
		wantKeys(t, w.reach(last), fmt.Sprint("app/", i, "/a"))
	}
	streams.wantOpen(t, 1)

	for _, w := range watches[1:] {
		w.stop()
	}
	wantKeys(t, watches[0].reach(put(t, store, "app/0/b")), "app/0/b")
	watches[0].stop()
	streams.wantOpen(t, 0)
}

func TestWatchesThatJoinABusyStreamMissNothing(t *testing.T) {
	t.Parallel()
	store, _ := countedStore(t)
	liveWatch(t, store, "app/")
	var writer, readers sync.WaitGroup
	var done atomic.Bool
	writer.Go(func() {
		for !done.Load() {
			if _, err := store.Commit(t.Context(), putting("app/a")); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 8 {
		readers.Go(func() {
			for range 20 {
				wantEveryRevision(t, store, 3)
			}
		})
	}
	readers.Wait()
	done.Store(true)
	writer.Wait()
}

// wantEveryRevision reads some updates from a store in which each revision is one put under "app/".
func wantEveryRevision(t *testing.T, store backend.Store, updates int) {
	t.Helper()
	var reached int64
	for update, err := range store.Watch(t.Context(), backend.Prefix("app/"), 0) {
		if err != nil || reached > 0 && update.Revision != reached+int64(len(update.Entries)) {
			t.Errorf("after revision %d came %v, %v", reached, update, err)
			return
		}
		if reached, updates = update.Revision, updates-1; updates == 0 {
			return
		}
	}
}

func TestAStalledReaderMovesToItsOwnStream(t *testing.T) {
	t.Parallel()
	store, streams := countedStore(t)
	stalled, other := liveWatch(t, store, "app/"), liveWatch(t, store, "app/")
	var keys []string
	for i := range 12 {
		keys = append(keys, fmt.Sprint("app/", i))
		outcomes, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put(keys[i], make([]byte, 512<<10), 0)}})
		check(t, err)
		wantKeys(t, other.reach(outcomes[0].Revision), keys[i])
	}
	streams.wantOpen(t, 1)
	wantKeys(t, stalled.reach(put(t, store, "app/last")), append(keys, "app/last")...)
	streams.wantOpen(t, 2)
}

func TestWatchesOutlastAResponseTooLargeForTheSharedStream(t *testing.T) {
	t.Parallel()
	var shrunk atomic.Bool
	shrinkOnce := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		if !shrunk.Swap(true) {
			options = append(options, grpc.MaxCallRecvMsgSize(1<<10))
		}
		return open(ctx, kind, conn, method, options...)
	}
	shrunk.Store(true)
	store, streams := countedStore(t, grpc.WithChainStreamInterceptor(shrinkOnce))
	put(t, store, "other/a")
	shrunk.Store(false)
	large, small := liveWatch(t, store, "app/large"), liveWatch(t, store, "app/small")
	_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put("app/large", make([]byte, 2<<10), 0)}})
	check(t, err)
	last := put(t, store, "app/small")
	wantKeys(t, large.reach(last), "app/large")
	wantKeys(t, small.reach(last), "app/small")
	streams.wantOpen(t, 2)
}

func TestIdleWatchesShareTheirProbe(t *testing.T) {
	t.Parallel()
	probes := make(chan int, 1000) // how many keys each one reads
	record := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if txn, ok := request.(*pb.TxnRequest); ok {
			probes <- len(txn.Success)
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	store, _ := countedStore(t, grpc.WithChainUnaryInterceptor(record))
	for i := range 20 {
		liveWatch(t, store, fmt.Sprint("app/", i, "/"))
	}
	for keys := 0; keys != 20; {
		keys = await(t, probes)
	}
}

func TestNewWatchesShareANewStreamOnceTheTokenIsLost(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	requireLogin(t, server.Client())
	streams := new(streamCounter)
	address := server.Client().Endpoints()[0]
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{address}, Username: "me", Password: "secret", Logger: zap.NewNop(), DialOptions: []grpc.DialOption{streams.option()},
	})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	store := etcd.New(client)
	watches := []watcher{liveWatch(t, store, "app/")}

	_, err = loggedIn(t, address, "root").UserChangePassword(t.Context(), "me", "secret") // which drops the tokens
	check(t, err)
	watches = append(watches, liveWatch(t, store, "app/"), liveWatch(t, store, "app/"))
	revision := put(t, store, "app/a")
	for _, w := range watches {
		wantKeys(t, w.reach(revision), "app/a")
	}
	streams.wantOpen(t, 2)
}

func TestAMissingPermissionEndsOnlyTheWatchThatNeedsIt(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	_, err := server.Client().RoleAdd(t.Context(), "guest")
	check(t, err)
	_, err = server.Client().RoleGrantPermission(t.Context(), "guest", "lent/", "lent0", clientv3.PermissionType(clientv3.PermRead))
	check(t, err)
	requireLogin(t, server.Client())
	root := loggedIn(t, server.Client().Endpoints()[0], "root")
	_, err = root.UserGrantRole(t.Context(), "me", "guest")
	check(t, err)
	store := open(t, server.URL(), etcd.WithLogin("me", "secret"))
	kept, lent := liveWatch(t, store, "app/"), liveWatch(t, store, "lent/")

	// The login may read the first key of this range, but not all of it.
	for _, err := range store.Watch(t.Context(), backend.Range{Start: "app/", End: "b"}, 0) {
		wantError(t, err, backend.ErrDenied, "role")
	}
	_, err = root.UserRevokeRole(t.Context(), "me", "guest")
	check(t, err)
	wantError(t, lent.end(), backend.ErrDenied, "role")
	wantKeys(t, kept.reach(put(t, store, "app/a")), "app/a")
}
