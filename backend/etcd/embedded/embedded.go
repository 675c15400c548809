// Package embedded runs a durable etcd server inside the process, for a single
// machine that has no cluster to use.
//
// The server has no login, so it listens only on loopback, where every local
// user can reach it. It speaks etcd's gRPC API and nothing else: it has no peer
// port and no HTTP endpoints.
//
// It looks after itself: it compacts its history by age and by size, defragments
// when that pays and the disk has room, keeps its write-ahead log short, and lifts
// etcd's out-of-space alarm once there is room.
//
// [Server.Backup] copies the store while it runs, and [Restore] makes a data folder from that copy.
package embedded

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

const (
	defaultHistory = 24 * time.Hour
	defaultQuota   = 2 << 30
	minQuota       = 1 << 20
	maxQuota       = 64 << 30
)

// Options configure a [Server]. Only Dir is required.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Dir holds the data. If it is missing or empty, it is made private to its
	// owner. One server at a time can use it.
	Dir string
	// Listen is a loopback address such as "127.0.0.1:2379", or empty for a free
	// port. It may differ from one start to the next.
	Listen string
	// Quota is the most bytes that the database may take, from 1 MiB to 64 GiB.
	// Zero means 2 GiB.
	Quota int64
	// History is how far back a watcher can resume. Less is kept while the data
	// passes half of the quota. Zero means 24 hours.
	History time.Duration
	// Logger receives etcd's errors, and warnings that space is short. Nil means
	// silence.
	Logger *slog.Logger
}

// Server is a running etcd. It syncs each write to disk before it answers.
type Server struct {
	member     *member.Member
	dir        string
	stopUpkeep func()
	// backups admits one [Server.Backup] at a time, so that their copies cannot fill the disk.
	backups *semaphore.Weighted
}

// Start returns once the server takes requests, and has made room if it was full.
// The context bounds only the wait for etcd. It fails at once if the port or the
// folder is in use, or if the folder's data is not that of a cluster of one member,
// and with [backend.ErrInvalid] for a bad option.
func Start(ctx context.Context, options Options) (*Server, error) {
	rules := policy{history: cmp.Or(options.History, defaultHistory), quota: cmp.Or(options.Quota, defaultQuota)}
	if rules.quota < minQuota || rules.quota > maxQuota {
		return nil, fmt.Errorf("%w: the quota is %d bytes, and must be from 1 MiB to 64 GiB", backend.ErrInvalid, rules.quota)
	}
	if rules.history < 0 {
		return nil, fmt.Errorf("%w: the history is %v, and cannot be negative", backend.ErrInvalid, rules.history)
	}
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	started, err := member.Start(ctx, member.Config{
		Dir: options.Dir, Listen: options.Listen, Quota: rules.quota, Logger: logger, SelfCompacting: true,
	})
	if err != nil {
		return nil, err
	}
	if started.Server().AuthStore().IsAuthEnabled() {
		logger.Warn("the data folder comes from an etcd with logins, so clients without one are refused; "+
			"to end that, run etcdctl --user root auth disable", "endpoint", started.Address())
	}
	keeper := &upkeep{member: started, policy: rules, marksFile: filepath.Join(options.Dir, marksName), logger: logger}
	return &Server{member: started, dir: options.Dir, stopUpkeep: keeper.start(context.WithoutCancel(ctx)), backups: semaphore.NewWeighted(1)}, nil
}

// URL returns the server's address as etcd.Open takes it.
func (s *Server) URL() string { return "etcd://" + s.member.Address() }

// Close waits for any compaction or defragmentation, cuts the clients off, stops
// the server and frees its port and folder. Closing twice is safe.
func (s *Server) Close() error {
	s.stopUpkeep()
	return s.member.Close()
}
