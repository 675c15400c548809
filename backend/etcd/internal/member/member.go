// Package member runs an etcd cluster of one member inside the process.
package member

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/pkg/v3/featuregate"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/delayq/delayq/backend/etcd/internal/header"
)

// leaseCheckpoints make etcd store each lease's remaining time every five minutes.
// Without them a restart begins every lease afresh, and a server that is restarted
// daily never ends a day's retention.
const leaseCheckpoints = "LeaseCheckpoint=true,LeaseCheckpointPersist=true"

// Config describes a member.
type Config struct {
	// Dir holds the data.
	Dir string
	// Listen is a loopback host and port, or empty for a free port.
	Listen string
	// Quota is the most bytes that the database may take. Zero is etcd's default.
	Quota int64
	// Logger receives etcd's errors, unless it is nil.
	Logger *slog.Logger
	// TLS, if set, secures the port.
	TLS *tls.Config
	// TokenTTL is how long an unused login lasts, in whole seconds. Zero is etcd's default.
	TokenTTL time.Duration
	// SelfCompacting tells clients that the caller compacts the member as it fills.
	SelfCompacting bool
	// Throwaway gives up durability and strong password hashes for speed.
	Throwaway bool
}

// Member is a running server.
type Member struct {
	address string
	server  *etcdserver.EtcdServer
	close   func() error
}

// Start returns once the member serves clients. The context bounds only that wait.
func Start(ctx context.Context, config Config) (*Member, error) {
	listener, err := listen(ctx, config.Listen)
	if err != nil {
		return nil, err
	}
	lock, err := claimDir(config.Dir)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	address := listener.Addr().String()
	etcd, err := launch(ctx, etcdConfig(config, address))
	if err != nil {
		err = fmt.Errorf("start etcd in %q: %w", config.Dir, err)
		return nil, errors.Join(err, listener.Close(), lock.Close())
	}

	// Serving gRPC here, and not through etcd's own listeners, leaves no HTTP
	// endpoint that a web page could post to, and lets Close cut open watches.
	server := v3rpc.Server(etcd.Server, config.TLS, config.announce, grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}))
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	return &Member{address: address, server: etcd.Server, close: sync.OnceValue(func() error {
		server.Stop()
		err := <-served
		if errors.Is(err, grpc.ErrServerStopped) { // stopped before it began
			err = nil
		}
		etcd.Close()
		return errors.Join(err, lock.Close())
	})}, nil
}

// Address returns the host and port that the member listens on.
func (m *Member) Address() string { return m.address }

// Server returns the etcd server itself, for upkeep. It must not be used after Close.
func (m *Member) Server() *etcdserver.EtcdServer { return m.server }

// Close stops the member and waits for it. Closing twice is safe.
func (m *Member) Close() error { return m.close() }

// announce adds to a status what etcd has no field for.
func (c Config) announce(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if c.SelfCompacting && call.FullMethod == pb.Maintenance_Status_FullMethodName {
		if err := grpc.SetHeader(ctx, metadata.Pairs(header.SelfCompacting, "true")); err != nil {
			return nil, err
		}
	}
	return handle(ctx, request)
}

func etcdConfig(config Config, address string) *embed.Config {
	c := embed.NewConfig()
	c.Name = "delayq"
	c.Dir = config.Dir
	c.QuotaBackendBytes = config.Quota
	c.AuthTokenTTL = cmp.Or(uint(config.TokenTTL/time.Second), c.AuthTokenTTL)
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newLogger(config.Logger))
	// etcd spells out a whole slow request, which slows it further, for a warning that is dropped.
	c.WarningApplyDuration, c.WarningUnaryRequestDuration = math.MaxInt64, math.MaxInt64

	c.ListenClientUrls, c.ListenPeerUrls, c.EnableGRPCGateway = nil, nil, false
	c.AdvertiseClientUrls = []url.URL{{Scheme: "http", Host: address}}
	// etcd insists on a peer address. Nothing can listen on this one.
	c.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: net.JoinHostPort(loopback, "0")}}
	c.InitialCluster = c.InitialClusterFromName(c.Name)

	// A lone member cannot lose an election, so a short one only starts it sooner.
	c.TickMs, c.ElectionMs = 10, 50
	if config.Throwaway {
		c.UnsafeNoFsync, c.BcryptCost = true, 4
	}
	return c
}

func launch(ctx context.Context, config *embed.Config) (_ *embed.Etcd, err error) {
	defer reportDamage(&err)
	if err := config.ServerFeatureGate.(featuregate.MutableFeatureGate).Set(leaseCheckpoints); err != nil {
		return nil, err
	}
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, err
	}
	select {
	case <-etcd.Server.ReadyNotify():
		return etcd, nil
	case <-etcd.Server.StopNotify():
		err = errors.New("it stopped before it was ready")
	case <-ctx.Done():
		err = ctx.Err()
	}
	etcd.Close()
	return nil, err
}
