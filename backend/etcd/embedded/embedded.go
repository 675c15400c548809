// Package embedded runs a durable etcd server inside the process, for a single
// machine that has no cluster to use.
//
// The server has no login, so it listens only on loopback, where every local
// user can reach it. It speaks etcd's gRPC API and nothing else: it has no peer
// port and no HTTP endpoints.
package embedded

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

// Options configure a [Server]. Only Dir is required.
type Options struct {
	// Dir holds the data. If it is missing or empty, it is made private to its
	// owner. One server at a time can use it.
	Dir string
	// Listen is a loopback address such as "127.0.0.1:2379", or empty for a free
	// port. It may differ from one start to the next.
	Listen string
	// Quota is the most bytes that the database may take. Zero means 2 GiB.
	Quota int64
	// Logger receives etcd's errors. Nil means silence.
	Logger *slog.Logger
}

// Server is a running etcd. It syncs each write to disk before it answers.
type Server struct {
	member *member.Member
}

// Start returns once the server takes requests. The context bounds only that
// wait. It fails at once if the port or the folder is in use, and with
// [backend.ErrInvalid] for a bad option.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Quota < 0 {
		return nil, fmt.Errorf("%w: quota %d is negative; give a size in bytes, or zero for 2 GiB",
			backend.ErrInvalid, options.Quota)
	}
	started, err := member.Start(ctx, member.Config{
		Dir: options.Dir, Listen: options.Listen, Quota: options.Quota, Logger: options.Logger,
	})
	if err != nil {
		return nil, err
	}
	return &Server{member: started}, nil
}

// URL returns the server's address as etcd.Open takes it.
func (s *Server) URL() string { return "etcd://" + s.member.Address() }

// Close cuts the clients off, stops the server and frees its port and folder.
// Closing twice is safe.
func (s *Server) Close() error { return s.member.Close() }
