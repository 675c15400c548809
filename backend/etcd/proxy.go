package etcd

import (
	"context"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/semaphore"
)

var errProxy = invalid("the address leads to etcd's gRPC proxy (etcd grpc-proxy), which can skip a watch's events; " +
	"give the addresses of the etcd members, or of a TCP proxy such as etcd gateway")

// proxyCheck keeps a store from working through etcd's gRPC proxy, which cannot keep
// the contract. The proxy merges a watcher that is catching up with one that is
// ahead of it, and reports no progress. It renews leases at its own pace, and its
// client repeats commits whose outcome is unknown.
type proxyCheck struct {
	// checked says that a member has answered, and no watch has met the proxy since.
	checked atomic.Bool
	// checking lets one caller check at a time, since a new stream may need a login.
	checking *semaphore.Weighted
}

// refuseProxy returns errProxy, or a request's untranslated error, until it has
// reached a member.
func (s *Store) refuseProxy(ctx context.Context) error {
	if s.proxy.checked.Load() {
		return nil
	}
	if err := s.proxy.checking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.proxy.checking.Release(1)
	if s.proxy.checked.Load() {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.openStream(ctx)
	if err != nil {
		return err
	}
	// Members and the proxy both refuse an empty range, so this needs no permission.
	stream.sendCreate(&pb.WatchCreateRequest{WatchId: watcherID, Key: []byte("a"), RangeEnd: []byte("a")})
	answer, err := stream.receive()
	if err != nil {
		return err
	}
	if isFromProxy(answer) {
		return errProxy
	}
	s.monitor.noteTerm(answer.Header)
	s.proxy.checked.Store(true)
	return nil
}

// isFromProxy takes the answer to the first request on a stream. The proxy numbers
// watchers itself, and names no member when it refuses one.
func isFromProxy(answer *pb.WatchResponse) bool {
	if answer.Canceled {
		return answer.Header.GetMemberId() == 0
	}
	return answer.WatchId != watcherID
}
