//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/delayq/delayq/internal/loopback"
)

type storeKind string

const (
	etcdStore  storeKind = "etcd"
	redisStore storeKind = "redis"
)

const (
	anyPort = loopback.Host + ":0"
	// roomyQuota is for the cases that are not about space.
	roomyQuota size = 8 << 30
)

// server is delayq serve or Redis. The tagged fields are as serve prints them.
type server struct {
	*process
	// URL is that of the HTTP API, if it has one.
	URL      string `json:"url"`
	StoreURL string `json:"store"`
	// DataDir is empty unless it keeps a store.
	DataDir string `json:"data_dir"`
}

// close stops the server and deletes its data. If it had ended by itself, close says why.
func (s *server) close() {
	if err := errors.Join(s.stop(), os.RemoveAll(s.DataDir)); err != nil {
		fmt.Fprintf(os.Stderr, "footprint: %s: %v\n", s.cmd, err)
	}
}

// startStore starts an empty store, in a process of its own.
func (b *bench) startStore(ctx context.Context, quota size) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "store")
	if err != nil {
		return nil, err
	}
	if b.store == redisStore {
		return startRedis(ctx, dir, quota)
	}
	return b.startServe(ctx, "--data-dir", dir, "--etcd-listen", anyPort, "--quota", fmt.Sprint(int64(quota)))
}

// withServe calls use with a serve on a store in another process, and closes the serve.
func (b *bench) withServe(ctx context.Context, store *server, use func(serve *server) error) (peak size, err error) {
	serve, err := b.startServe(ctx, "--store", store.StoreURL)
	if err != nil {
		return 0, err
	}
	err = errors.Join(use(serve), serve.stop())
	return serve.peak(), err
}

// withUsualServe calls use with a serve on an empty store, as a user would run it: etcd is
// embedded in it, and counts towards its peak.
func (b *bench) withUsualServe(ctx context.Context, quota size, use func(serve *server) error) (peak size, err error) {
	store, err := b.startStore(ctx, quota)
	if err != nil {
		return 0, err
	}
	defer store.close()
	if b.store == redisStore {
		return b.withServe(ctx, store, use)
	}
	err = errors.Join(use(store), store.stop())
	return store.peak(), err
}

func (b *bench) startServe(ctx context.Context, flags ...string) (*server, error) {
	p, err := start(ctx, b.binary, append([]string{"serve", "--json", "--listen", anyPort}, flags...)...)
	if err != nil {
		return nil, err
	}
	if !p.lines.Scan() {
		return nil, errors.Join(errors.New("serve did not start"), p.wait())
	}
	s := &server{process: p}
	if err := json.Unmarshal(p.lines.Bytes(), s); err != nil {
		return nil, errors.Join(err, p.stop())
	}
	s.URL = strings.TrimSuffix(s.URL, "/")
	return s, nil
}

func startRedis(ctx context.Context, dir string, maxMemory size) (*server, error) {
	port, err := loopback.Reserve(ctx)
	if err != nil {
		return nil, err
	}
	// With no rewrites of its file, Redis never forks a copy of itself.
	p, err := start(ctx, "redis-server", "--bind", loopback.Host, "--port", port.String(), "--dir", dir, "--save", "",
		"--appendonly", "yes", "--auto-aof-rewrite-percentage", "0", "--maxmemory", fmt.Sprint(int64(maxMemory)))
	if err != nil {
		return nil, err
	}
	for p.lines.Scan() {
		if strings.Contains(p.lines.Text(), "Ready to accept connections") {
			return &server{process: p, StoreURL: "redis://" + port.Address(), DataDir: dir}, nil
		}
	}
	return nil, errors.Join(errors.New("redis-server did not start"), p.wait())
}
