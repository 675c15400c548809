package etcd

import (
	"context"
	"errors"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
)

const (
	// maxRenewalStreams is how many renewals can be under way at once.
	maxRenewalStreams = 64
	// maxRefusedTokens is how often etcd may refuse the token of one renewal before that is final.
	maxRefusedTokens = 4
)

// Grant implements [backend.Store]. It rounds ttl up to whole seconds, and etcd
// raises it to its own minimum, which is two seconds by default.
func (s *Store) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	request := &pb.LeaseGrantRequest{TTL: int64((max(ttl, time.Second)-1)/time.Second) + 1}
	var reply *pb.LeaseGrantResponse
	// A repeat may leave a spare lease, which expires with no keys on it.
	err := s.call(ctx, func(ctx context.Context) (err error) {
		reply, err = s.leases.LeaseGrant(ctx, request, callOptions...)
		return err
	})
	return backend.Lease(reply.GetID()), err
}

// Revoke implements [backend.Store].
func (s *Store) Revoke(ctx context.Context, lease backend.Lease) error {
	err := s.call(ctx, func(ctx context.Context) error {
		_, err := s.leases.LeaseRevoke(ctx, &pb.LeaseRevokeRequest{ID: int64(lease)}, callOptions...)
		return err
	})
	if errors.Is(err, backend.ErrLeaseLost) {
		return nil
	}
	return err
}

// Renew implements [backend.Store]. While the store renews about a hundred leases a second
// or more, a renewal waits up to 50 ms so that it can be sent with others.
func (s *Store) Renew(ctx context.Context, lease backend.Lease) error {
	s.pacer.wait(ctx)
	var ttl int64
	err := s.attempt(ctx, mayRenewAgain(), func(ctx context.Context) (err error) {
		if err := s.renewing.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.renewing.Release(1)
		select {
		case used := <-s.idle:
			// Its connection or its login may have ended while it was idle.
			if ttl, err = s.renewOn(ctx, used, lease); err == nil || ctx.Err() != nil {
				return err
			}
		default:
		}
		ttl, err = s.renewOn(ctx, s.newRenewals(), lease)
		return err
	})
	if err == nil && ttl <= 0 {
		return backend.ErrLeaseLost
	}
	return s.translate(ctx, err)
}

// mayRenewAgain returns the test for whether to repeat one renewal. An etcd member refuses a new
// stream's token until it has applied the login, which another member may have answered.
func mayRenewAgain() func(error) bool {
	refused := 0
	return func(err error) bool {
		if !errors.Is(rpctypes.Error(err), rpctypes.ErrInvalidAuthToken) {
			return isTransient(err)
		}
		refused++
		return refused < maxRefusedTokens
	}
}

// renewals is a stream that renews leases, for one caller at a time. It is kept
// between calls because each new stream begins with a login, and
// checking a password costs the server far more than a renewal.
type renewals struct {
	life   context.Context
	end    context.CancelFunc
	stream pb.Lease_LeaseKeepAliveClient // nil until the first use
}

func (s *Store) newRenewals() *renewals {
	life, end := context.WithCancel(clientv3.WithRequireLeader(s.life))
	return &renewals{life: life, end: end}
}

// renewOn returns the lease's new time to live. It keeps r for reuse or ends it.
func (s *Store) renewOn(ctx context.Context, r *renewals, lease backend.Lease) (int64, error) {
	// A renewal that was forwarded to a dead leader hangs, so let the monitor interrupt it.
	ctx, call := s.monitor.newRequest(ctx)
	defer call.interrupt(nil)
	defer s.monitor.trackCall(call)()
	detach := context.AfterFunc(ctx, r.end)
	reply, err := r.exchange(s.leases, lease)
	s.monitor.noteTerm(reply.GetHeader())
	if detach() && err == nil {
		select {
		case s.idle <- r:
			return reply.TTL, nil
		default:
		}
	}
	r.end()
	return reply.GetTTL(), explainInterruption(ctx, err)
}

func (r *renewals) exchange(leases pb.LeaseClient, lease backend.Lease) (_ *pb.LeaseKeepAliveResponse, err error) {
	if r.stream == nil {
		if r.stream, err = leases.LeaseKeepAlive(r.life, callOptions...); err != nil {
			return nil, err
		}
	}
	// After io.EOF it is Recv that says why the stream ended.
	if err := r.stream.Send(&pb.LeaseKeepAliveRequest{ID: int64(lease)}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return r.stream.Recv()
}
