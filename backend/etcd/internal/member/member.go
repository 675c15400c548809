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
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/pkg/v3/featuregate"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/delayq/delayq/backend/etcd/internal/disk"
	"github.com/delayq/delayq/backend/etcd/internal/header"
	"github.com/delayq/delayq/backend/etcd/internal/window"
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
	// Logger receives etcd's errors and warnings of a full disk, unless it is nil.
	Logger *slog.Logger
	// TLS, if set, secures the port.
	TLS *tls.Config
	// TokenTTL is how long an unused login lasts, in whole seconds. Zero is etcd's default.
	TokenTTL time.Duration
	// SelfCompacting tells clients that the caller compacts the member as it fills.
	SelfCompacting bool
	// FreeSpace tells the room on a folder's disk. Nil means [disk.Free].
	FreeSpace func(dir string) (int64, error)
	// Throwaway gives up durability and strong password hashes for speed.
	Throwaway bool
}

// Member is a running server.
type Member struct {
	config  Config
	address string
	server  *etcdserver.EtcdServer
	close   func() error

	// defragmenting keeps one defragmentation from removing the copy of another.
	defragmenting sync.Mutex
	// backups is shared by the snapshots that are being sent. A defragmentation takes it alone.
	backups       sync.RWMutex
	spaceNeededAt atomic.Int64
}

// Start returns once the member serves clients. The context bounds only that wait.
func Start(ctx context.Context, config Config) (*Member, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.FreeSpace == nil {
		config.FreeSpace = disk.Free
	}
	listener, err := listen(ctx, config.Listen)
	if err != nil {
		return nil, err
	}
	lock, err := claimDir(config.Dir)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := checkNoUnfinishedRestore(config.Dir); err != nil {
		return nil, errors.Join(err, listener.Close(), lock.Close())
	}
	config.warnOfFullDisk()
	address := listener.Addr().String()
	etcd, err := launch(ctx, etcdConfig(config, address))
	if err != nil {
		err = fmt.Errorf("start etcd in %q: %w", config.Dir, config.withRemedy(err))
		return nil, errors.Join(err, listener.Close(), lock.Close())
	}

	m := &Member{config: config, address: address, server: etcd.Server}

	// Serving gRPC here, and not through etcd's own listeners, leaves no HTTP
	// endpoint that a web page could post to, and lets Close cut open watches.
	server := v3rpc.Server(etcd.Server, config.TLS, m.intercept, grpc.ChainStreamInterceptor(splitWatchResponses, m.trackBackups), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(window.Stream), grpc.StaticConnWindowSize(window.Connection),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second}))
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	stopTrimming := (&logTrimmer{server: etcd.Server, config: config}).start(context.WithoutCancel(ctx))

	m.close = sync.OnceValue(func() error {
		stopTrimming()
		server.Stop()
		err := <-served
		if errors.Is(err, grpc.ErrServerStopped) { // stopped before it began
			err = nil
		}
		etcd.Close()
		return errors.Join(err, lock.Close())
	})
	return m, nil
}

// Address returns the host and port that the member listens on.
func (m *Member) Address() string { return m.address }

// Server returns the etcd server itself, for upkeep. It must not be used after Close.
func (m *Member) Server() *etcdserver.EtcdServer { return m.server }

// Close stops the member and waits for it. Closing twice is safe.
func (m *Member) Close() error { return m.close() }

// SpaceNeededAt returns the revision of the last commit whose client was short of space, or zero.
func (m *Member) SpaceNeededAt() int64 { return m.spaceNeededAt.Load() }

// intercept adds to etcd's handling of some requests.
func (m *Member) intercept(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	switch {
	case call.FullMethod == pb.Maintenance_Defragment_FullMethodName:
		return m.defragmentForClient(ctx, request, handle)
	case call.FullMethod == pb.KV_Txn_FullMethodName && len(metadata.ValueFromIncomingContext(ctx, header.NeedsSpace)) > 0:
		defer func() { m.spaceNeededAt.Store(m.server.KV().Rev()) }()
	case call.FullMethod == pb.Maintenance_Status_FullMethodName && m.config.SelfCompacting:
		// A status has no field for this.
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

	c.SnapshotCount, c.SnapshotCatchUpEntries = entriesPerSnapshot, entriesInMemory
	c.MaxWalFiles = 0 // the logTrimmer removes them; etcd would look only twice a minute

	// A lone member cannot lose an election, so a short one only starts it sooner.
	c.TickMs, c.ElectionMs = 10, 50
	if config.Throwaway {
		c.UnsafeNoFsync, c.BcryptCost = true, 4
	}
	return c
}

func launch(ctx context.Context, config *embed.Config) (_ *embed.Etcd, err error) {
	defer recoverAsError(&err)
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
