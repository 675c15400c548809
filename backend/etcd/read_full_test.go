package etcd_test

import (
	"context"
	"reflect"
	"sync/atomic"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

// A full etcd 3.4.16 refuses every transaction. Here the client's connection does.
func TestReadsNeedNoTransactionOnAFullStore(t *testing.T) {
	t.Parallel()
	admin := etcdtest.Start(t, etcdtest.Options{}).Client()
	var full, changing atomic.Bool
	refuse := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if full.Load() && method == pb.KV_Txn_FullMethodName {
			return rpctypes.ErrGRPCNoSpace
		}
		err := invoke(ctx, method, request, reply, conn, options...)
		if err == nil && changing.Swap(false) {
			_, err = admin.Delete(ctx, "app/b") // as when a lease ends between two reads
		}
		return err
	}
	store := etcd.New(dial(t, admin.Endpoints()[0], grpc.WithChainUnaryInterceptor(refuse)))
	past := put(t, store, "app/a")
	put(t, store, "app/a")
	put(t, store, "app/b")
	refs := []backend.Ref{{Key: "app/a", Revision: past}, {Key: "app/a"}, {Key: "app/b"}, {Key: "app/absent"}}
	want, revision, err := store.Get(t.Context(), refs...)
	check(t, err)

	full.Store(true)
	if _, got, err := store.Get(t.Context()); err != nil || got != revision {
		t.Errorf("got revision %d and error %v, want %d", got, err, revision)
	}
	counts, err := store.Count(t.Context(), backend.Prefix("app/"), backend.Range{}, backend.Prefix("app/b"))
	if err != nil || !reflect.DeepEqual(counts, []int64{2, 0, 1}) {
		t.Errorf("got counts %v and error %v, want 2, 0 and 1", counts, err)
	}
	changing.Store(true)
	got, at, err := store.Get(t.Context(), refs...)
	if err != nil || at != revision || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v at revision %d and error %v, want %v at %d", got, at, err, want, revision)
	}
	_, _, err = store.Get(t.Context(), refs[1], backend.Ref{Key: "app/a", Revision: revision + 100})
	wantError(t, err, backend.ErrAhead)
}
