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

	clock    httpClock
	hasLogin bool
	// timeout bounds one call.
	timeout time.Duration

	// idle holds the streams that Renew has finished with.
	idle chan *renewals

	// timedOut says that a call has run out of time since the last login.
	timedOut atomic.Bool

	// life ends when the store or its client is closed.
	life  context.Context
	end   context.CancelFunc
	close func() error
}

var _ backend.Store = (*Store)(nil)

// New returns a store on the client's connection, with its login. Closing the
// store leaves the client open. Wrappers that were put on the client's KV, Lease
// or Watcher, such as a namespace, do not apply.
//
// Set the client's DialKeepAliveTime, so that it notices a dead connection.
func New(client *clientv3.Client) *Store {
	return newStore(client, func() error { return nil })
}

func newStore(client *clientv3.Client, release func() error) *Store {
	conn := client.ActiveConnection()
	life, end := context.WithCancel(client.Ctx())
	return &Store{
		timeout:     callTimeout,
		kv:          pb.NewKVClient(conn),
		leases:      pb.NewLeaseClient(conn),
		watches:     pb.NewWatchClient(conn),
		maintenance: pb.NewMaintenanceClient(conn),
		hasLogin:    client.Username != "",
		idle:        make(chan *renewals, maxIdleRenewals),
		life:        life,
		end:         end,
		close:       sync.OnceValue(release),
	}
}

// Close implements [backend.Store].
func (s *Store) Close() error {
	s.end()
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
		s.logInAgain(ctx)
	}
	for {
		err := request(ctx)
		if err != nil && errors.Is(contextError(ctx), context.DeadlineExceeded) {
			s.timedOut.Store(true)
		}
		if err == nil || !again(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// logInAgain gets a new token, if the client has a login, as it does for any new
// stream. A cluster that was restored from a backup does not refuse an old token:
// it holds each call until its log is as long as when the token was made.
func (s *Store) logInAgain(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, _ = s.openStream(ctx) // the call that follows meets any fault too
}
