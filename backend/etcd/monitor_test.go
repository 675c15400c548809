package etcd_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestAnElectionEndsACommitThatTheOldLeaderLost(t *testing.T) {
	t.Parallel()
	members, _ := startCluster(t)
	store := etcd.Patient(open(t, "etcd://"+members[1].address))
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)

	members[0].cutOff()
	var others sync.WaitGroup
	defer others.Wait()
	for name, call := range everyCall(t.Context(), store, lease) {
		if name != "Commit" {
			others.Go(func() {
				if err := call(); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
	}
	// If the member has already missed its leader, it turns the commit away, and that is repeated.
	if _, err = store.Commit(t.Context(), putting("app/a")); err != nil {
		wantError(t, err, backend.ErrOutcomeUnknown, "elected a new leader")
	}
	put(t, store, "app/b")
}

// hangingStream never gets an answer.
type hangingStream struct {
	grpc.ClientStream
	waiting chan<- struct{}
}

func (s hangingStream) RecvMsg(any) error {
	close(s.waiting)
	<-s.Context().Done()
	return s.Context().Err()
}

func TestAnElectionRepeatsARenewalThatHangs(t *testing.T) {
	t.Parallel()
	members, _ := startCluster(t)
	waiting := make(chan struct{})
	var hung atomic.Bool
	hangOnce := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, kind, conn, method, options...)
		if method == pb.Lease_LeaseKeepAlive_FullMethodName && !hung.Swap(true) {
			stream = hangingStream{stream, waiting}
		}
		return stream, err
	}
	store := etcd.Patient(etcd.New(dial(t, members[1].address, grpc.WithChainStreamInterceptor(hangOnce))))
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	renewed := make(chan error, 1)
	go func() { renewed <- store.Renew(t.Context(), lease) }()
	await(t, waiting)
	members[0].cutOff()
	check(t, await(t, renewed))
}

func TestASilentMemberIsAvoidedUntilItAnswers(t *testing.T) {
	t.Parallel()
	members, url := startCluster(t)
	var served sync.Map // the members that have answered a commit
	record := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		var member peer.Peer
		err := invoke(ctx, method, request, reply, conn, append(options, grpc.Peer(&member))...)
		if txn, ok := request.(*pb.TxnRequest); ok && err == nil && txn.Success[0].GetRequestPut() != nil {
			served.Store(member.Addr.String(), true)
		}
		return err
	}
	streamMembers := make(chan string, 100)
	recordStream := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, kind, conn, method, options...)
		if err == nil {
			member, _ := peer.FromContext(stream.Context())
			streamMembers <- member.Addr.String()
		}
		return stream, err
	}
	// This client has no keepalive, so only the store can notice the silence.
	client, err := clientv3.New(clientv3.Config{
		Endpoints: strings.Split(strings.TrimPrefix(url, "etcd://"), ","), Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(record), grpc.WithChainStreamInterceptor(recordStream)},
	})
	check(t, err)
	defer client.Close()
	store := etcd.Patient(etcd.New(client))
	defer store.Close()
	commitUntilServedBy := func(m *clusterMember) {
		served.Clear()
		for deadline, ok := time.Now().Add(time.Minute), false; !ok; _, ok = served.Load(m.address) {
			if put(t, store, "app/a"); time.Now().After(deadline) {
				t.Fatalf("no commit went to %s", m.address)
			}
		}
	}
	byAddress := map[string]*clusterMember{}
	for _, m := range members {
		commitUntilServedBy(m)
		byAddress[m.address] = m
	}
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	await(t, streamMembers) // the check for a proxy
	w := liveWatch(t, store, "app/")
	silent := byAddress[await(t, streamMembers)]

	thaw := silent.freeze(t)
	for err == nil {
		_, err = store.Commit(t.Context(), putting("app/a"))
	}
	wantError(t, err, backend.ErrOutcomeUnknown, "stopped answering")
	wantError(t, w.end(), backend.ErrUnavailable, "stopped answering")
	for range members {
		for name, call := range everyCall(t.Context(), store, lease) {
			if err := call(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	thaw()
	commitUntilServedBy(silent)
}

func TestASlowCommitToALoneMemberOutlastsARestart(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	var hold, restarted atomic.Bool
	held, polled := make(chan struct{}), make(chan struct{}, 1000)
	// The commit waits until several polls have seen the term after the restart.
	delay := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if method == pb.KV_Txn_FullMethodName && hold.Swap(false) {
			close(held)
			for range 3 {
				select {
				case <-polled:
				case <-ctx.Done():
					return errors.New("the commit was interrupted")
				}
			}
		}
		late := restarted.Load()
		err := invoke(ctx, method, request, reply, conn, options...)
		if method == pb.Cluster_MemberList_FullMethodName && err == nil && late {
			polled <- struct{}{}
		}
		return err
	}
	store := etcd.Patient(etcd.New(dial(t, server.Client().Endpoints()[0], grpc.WithChainUnaryInterceptor(delay))))
	put(t, store, "app/a")
	hold.Store(true)
	committed := make(chan error, 1)
	go func() { _, err := store.Commit(t.Context(), putting("app/b")); committed <- err }()
	await(t, held)
	server.Restart()
	restarted.Store(true)
	check(t, await(t, committed))
}
