package etcd_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

// faultyKV fails the first put that it is sent, and counts them all.
type faultyKV struct {
	pb.UnimplementedKVServer
	fault error
	puts  atomic.Int32
}

func (kv *faultyKV) Txn(_ context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	if txn.Success[0].GetRequestPut() != nil && kv.puts.Add(1) == 1 {
		return nil, kv.fault
	}
	return &pb.TxnResponse{Succeeded: true}, nil
}

// namedMember answers the first request of a watch stream as a member does, which is all that Open needs.
type namedMember struct{ pb.UnimplementedWatchServer }

func (namedMember) Watch(stream pb.Watch_WatchServer) error {
	return stream.Send(&pb.WatchResponse{Header: &pb.ResponseHeader{MemberId: 1}, Created: true, Canceled: true})
}

func TestCommitIsRepeatedOnlyIfTurnedAway(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault, want error
		puts        int32
	}{
		"cancelled":      {rpctypes.ErrGRPCCanceled, backend.ErrOutcomeUnknown, 1},
		"out of time":    {rpctypes.ErrGRPCDeadlineExceeded, backend.ErrOutcomeUnknown, 1},
		"timed out":      {rpctypes.ErrGRPCTimeout, backend.ErrOutcomeUnknown, 1},
		"leader changed": {rpctypes.ErrGRPCLeaderChanged, backend.ErrOutcomeUnknown, 1},
		"unheard of":     {errors.New("surprise"), backend.ErrOutcomeUnknown, 1},
		"too large":      {rpctypes.ErrGRPCRequestTooLarge, backend.ErrInvalid, 1},
		"no leader":      {rpctypes.ErrGRPCNoLeader, nil, 2},
		"too busy":       {rpctypes.ErrGRPCRequestTooManyRequests, nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			kv, server, listener := &faultyKV{fault: test.fault}, grpc.NewServer(), listen(t)
			pb.RegisterKVServer(server, kv)
			pb.RegisterWatchServer(server, namedMember{})
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()

			_, err := open(t, "etcd://"+listener.Addr().String()).Commit(t.Context(), putting("app/a"))
			wantError(t, err, test.want)
			if got := kv.puts.Load(); got != test.puts {
				t.Errorf("the commit was sent %d times, want %d", got, test.puts)
			}
		})
	}
}

func TestCommitWithoutAConnectionIsNeverApplied(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	store := etcd.New(server.Client())
	before := put(t, store, "app/a")
	server.Stop()
	server.Client().ActiveConnection().WaitForStateChange(t.Context(), connectivity.Ready)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := store.Commit(ctx, putting("app/b"))
	wantError(t, err, backend.ErrUnavailable)
	wantError(t, err, context.DeadlineExceeded)

	server.Restart()
	if after := put(t, store, "app/c"); after != before+1 {
		t.Errorf("the next commit has revision %d, want %d", after, before+1)
	}
}

func TestFullStoreNamesTheRemedyAndStaysReadable(t *testing.T) {
	t.Parallel()
	server, err := member.Start(t.Context(), member.Config{Dir: t.TempDir(), Quota: 512 << 10, Throwaway: true})
	check(t, err)
	defer server.Close()
	url := "etcd://" + server.Address()
	store := open(t, url)
	put(t, store, "app/a")

	_, err = store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put("app/b", make([]byte, 1<<20), 0)}})
	wantError(t, err, backend.ErrFull, "compact", "defragment", "disarm", "quota")
	entries, _, err := open(t, url).Get(t.Context(), backend.Ref{Key: "app/a"})
	if err != nil || !entries[0].Exists() {
		t.Errorf("read %v, %v from the full store", entries, err)
	}
}
