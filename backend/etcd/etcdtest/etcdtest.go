// Package etcdtest gives a test a real etcd server of its own, inside the test's
// process and on a free loopback port. The server does not sync to disk.
package etcdtest

import (
	"context"
	"crypto/tls"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/internal/member"
	"github.com/delayq/delayq/internal/loopback"
)

const startTimeout = time.Minute

// New returns a store on an empty server. Both are closed when the test ends.
func New(t testing.TB) *etcd.Store {
	t.Helper()
	store := etcd.New(Start(t, Options{}).Client())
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

// Options set a server apart from etcd's defaults.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Quota is the most bytes that the database may take. Nothing compacts it.
	Quota int64
	// TokenTTL is how long an unused login lasts, in whole seconds.
	TokenTTL time.Duration
	// TLS, if set, is used by both the server and [Server.Client].
	TLS *tls.Config
}

// Start returns an empty server, which is stopped and erased when the test ends.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{t: t, config: member.Config{
		Dir: t.TempDir(), Quota: options.Quota, TokenTTL: options.TokenTTL, TLS: options.TLS, Throwaway: true,
	}}
	if loopback.HoldsPorts { // otherwise it is safer to let the server pick one
		s.config.Listen = loopback.ForTest(t).Address()
	}
	s.start()
	t.Cleanup(s.Stop)

	const redial = 20 * time.Millisecond
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{s.config.Listen},
		TLS:       options.TLS,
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
func (s *Server) URL() string {
	if s.config.TLS != nil {
		return "etcds://" + s.config.Listen
	}
	return "etcd://" + s.config.Listen
}

// Dir returns the data folder, which may be copied or replaced while the server
// is stopped.
func (s *Server) Dir() string { return s.config.Dir }

// RequireLogin adds a user whose role covers only a prefix, and turns logins on.
// [Server.Client] has none, so it is refused from then on.
func (s *Server) RequireLogin(user, password, prefix string) {
	s.t.Helper()
	ctx := s.t.Context()
	must := func(_ any, err error) {
		s.t.Helper()
		if err != nil {
			s.t.Fatalf("etcdtest: require a login: %v", err)
		}
	}
	for _, name := range []string{"root", user} {
		must(s.client.UserAdd(ctx, name, password))
		must(s.client.RoleAdd(ctx, name))
		must(s.client.UserGrantRole(ctx, name, name))
	}
	readWrite := clientv3.PermissionType(clientv3.PermReadWrite)
	must(s.client.RoleGrantPermission(ctx, user, prefix, clientv3.GetPrefixRangeEnd(prefix), readWrite))
	must(s.client.AuthEnable(ctx))
}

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
