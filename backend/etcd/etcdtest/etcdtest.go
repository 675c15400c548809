// Package etcdtest gives a test a real etcd server of its own, inside the test's
// process and on a free loopback port. The server does not sync to disk.
package etcdtest

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

const startTimeout = time.Minute

// New returns a store on an empty server. Both are closed when the test ends.
func New(t testing.TB) *etcd.Store {
	t.Helper()
	store := etcd.New(Start(t).Client())
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Errorf("etcdtest: close the store: %v", err)
		}
	})
	return store
}

// Server is an etcd that a test can stop and restart. Call Stop and Restart
// from the test's own goroutine.
type Server struct {
	t      testing.TB
	config member.Config
	member *member.Member
	client *clientv3.Client
}

// Start returns an empty server, which is stopped and erased when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, config: member.Config{Dir: t.TempDir(), Throwaway: true}}
	s.start()
	t.Cleanup(s.Stop)

	const redial = 20 * time.Millisecond
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{s.config.Listen},
		Logger:    zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: redial, Multiplier: 1, MaxDelay: redial},
			MinConnectTimeout: startTimeout,
		})},
	})
	if err != nil {
		t.Fatalf("etcdtest: make a client: %v", err)
	}
	t.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	s.client = client
	return s
}

// URL returns the server's address as [etcd.Open] takes it.
func (s *Server) URL() string { return "etcd://" + s.config.Listen }

// Client returns a client of the server. It reconnects after a restart, and is
// closed when the test ends.
func (s *Server) Client() *clientv3.Client { return s.client }

// Stop cuts the clients off and stops the server, if it runs. The data stays.
func (s *Server) Stop() {
	s.t.Helper()
	if err := s.member.Close(); err != nil {
		s.t.Errorf("etcdtest: stop the server: %v", err)
	}
}

// Restart stops the server, if it runs, and starts it on the same port and data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.start()
}

func (s *Server) start() {
	s.t.Helper()
	// Not the test's context: that has ended by the time that cleanups run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.t.Context()), startTimeout)
	defer cancel()
	started, err := member.Start(ctx, s.config)
	if err != nil {
		s.t.Fatalf("etcdtest: %v", err)
	}
	s.member, s.config.Listen = started, started.Address()
}
