// Package etcd keeps delayq's data in an etcd cluster, version 3.4 or later.
//
// A login needs to read and write only the keys that the caller names. The
// package never compacts the cluster and does not link the etcd server: see
// package embedded to run one, and package etcdtest for tests.
package etcd

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
)

const (
	callTimeout = 5 * time.Second
	retryPause  = 25 * time.Millisecond
)

// callOptions make a call wait for a connection and take a reply of any size.
var callOptions = []grpc.CallOption{grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(math.MaxInt32)}

// Store is a [backend.Store] on etcd. Make one with [Open] or [New].
type Store struct {
	// The gRPC services are used directly, because the client's wrappers hide
	// whether a request was sent and whether a watch was interrupted.
	kv          pb.KVClient
	leases      pb.LeaseClient
	watches     pb.WatchClient
	maintenance pb.MaintenanceClient

	monitor  *monitor
	clock    httpClock
	proxy    proxyCheck
	sharing  sharing
	hasLogin bool
	// checkLogin, if set, fails when the connection cannot log in again.
	checkLogin func(context.Context) error
	// timeout bounds one call.
	timeout time.Duration

	// idle holds the streams that Renew has finished with.
	idle chan *renewals
	// renewing counts the streams that Renew is using.
	renewing *semaphore.Weighted
	pacer    renewalPacer

	// timedOut says that a call has run out of time since the last login.
	timedOut atomic.Bool

	// life ends when the store or its client is closed.
	life  context.Context
	end   context.CancelFunc
	close func() error
}

var _ backend.Store = (*Store)(nil)

// newStore returns a store that ends with ctx. Closing it calls release.
func newStore(ctx context.Context, conn grpc.ClientConnInterface, release func() error) *Store {
	life, end := context.WithCancel(ctx)
	monitor := newMonitor(life, conn)
	conn = monitoredConn{conn: conn, monitor: monitor}
	return &Store{
		monitor:     monitor,
		timeout:     callTimeout,
		kv:          pb.NewKVClient(conn),
		leases:      pb.NewLeaseClient(conn),
		watches:     pb.NewWatchClient(conn),
		maintenance: pb.NewMaintenanceClient(conn),
		proxy:       proxyCheck{checking: semaphore.NewWeighted(1)},
		idle:        make(chan *renewals, maxRenewalStreams),
		renewing:    semaphore.NewWeighted(maxRenewalStreams),
		life:        life,
		end:         end,
		close:       sync.OnceValue(release),
	}
}

// Close implements [backend.Store].
func (s *Store) Close() error {
	s.end()
	s.monitor.wait()
	return s.close()
}

// call runs a request that is safe to repeat, and translates its error.
func (s *Store) call(ctx context.Context, request func(context.Context) error) error {
	return s.translate(ctx, s.attempt(ctx, isTransient, request))
}

// attempt runs a request until it succeeds, fails in a way that again rejects,
// or runs out of time. It returns the last error untranslated.
//
// A member without a leader is told to refuse at once, so that the next attempt
// goes to another member.
func (s *Store) attempt(ctx context.Context, again func(error) bool, request func(context.Context) error) error {
	if err := errors.Join(s.life.Err(), ctx.Err()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), s.timeout)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if s.timedOut.Swap(false) {
		if err := s.logInAgain(ctx); err != nil {
			s.timedOut.Store(true)
			return err
		}
	}
	for {
		err := s.refuseProxy(ctx)
		repeat := isTransient(err)
		if err == nil {
			err = request(ctx)
			repeat = err != nil && again(err)
		}
		if err != nil && errors.Is(contextError(ctx), context.DeadlineExceeded) {
			s.timedOut.Store(true)
		}
		if !repeat {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// logInAgain gets a new token, if there is a login, as opening any stream
// does. A cluster that was restored from a backup does not refuse an old token:
// it holds each call until its log is as long as when the token was made.
func (s *Store) logInAgain(ctx context.Context) error {
	if s.checkLogin != nil {
		if err := s.checkLogin(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, _ = s.openStream(ctx) // the call that follows meets any fault too
	return nil
}
