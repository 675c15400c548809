package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/delayq/delayq/internal/loopback"
)

// A store is a kind of server other than etcd.
type store struct {
	// programs must be installed.
	programs []string
	start    launcher
}

// installed returns an error that names a program which is missing.
func (s *store) installed() error {
	for _, name := range s.programs {
		if _, err := findProgram(name); err != nil {
			return err
		}
	}
	return nil
}

// A launcher starts a server with its data in an empty folder. It tells crashed
// if the server exits before stop is called.
type launcher func(ctx context.Context, dir string, crashed func(error)) (endpoint string, stop func(), err error)

// redisStore is Redis with its built-in settings, except those given.
func redisStore(settings ...string) *store {
	const program = "redis-server"
	start := func(ctx context.Context, dir string, crashed func(error)) (string, func(), error) {
		port, err := loopback.Reserve(ctx)
		if err != nil {
			return "", nil, err
		}
		password := rand.Text()
		stop, err := daemon{
			program: program,
			args:    append([]string{"--bind", loopback.Host, "--port", port.String(), "--requirepass", password}, settings...),
			ready:   "Ready to accept connections",
		}.start(ctx, dir, crashed)
		return fmt.Sprintf("redis://:%s@%s", password, port.Address()), stop, err
	}
	return &store{programs: []string{program}, start: start}
}

var syncingRedis = redisStore("--appendonly", "yes", "--appendfsync", "always")

// postgresStore is PostgreSQL with its defaults, which sync every commit.
var postgresStore = &store{programs: []string{"initdb", "postgres"}, start: launchPostgres}

func launchPostgres(ctx context.Context, dir string, crashed func(error)) (string, func(), error) {
	password := rand.Text()
	if err := initPostgres(ctx, dir, password); err != nil {
		return "", nil, fmt.Errorf("initdb (under root, every account must be able to enter -dir): %w", err)
	}
	port, err := loopback.Reserve(ctx)
	if err != nil {
		return "", nil, err
	}
	stop, err := daemon{
		program: "postgres",
		args:    []string{"-D", "data", "-h", loopback.Host, "-p", port.String(), "-k", ""},
		ready:   "ready to accept connections",
	}.start(ctx, dir, crashed)
	return fmt.Sprintf("postgres://bench:%s@%s/postgres?sslmode=disable", password, port.Address()), stop, err
}

// fillPool opens all of a pool's connections, so that no figure includes that time.
func fillPool(ctx context.Context, pool *pgxpool.Pool) error {
	for range pool.Config().MaxConns {
		conn, err := pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
	}
	return nil
}

// initPostgres skips syncing only the empty cluster, not what the server writes.
func initPostgres(ctx context.Context, dir, password string) error {
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644); err != nil {
		return err
	}
	cmd, err := command(ctx, dir, "initdb", "--pgdata=data", "--no-sync", "--no-locale", "--encoding=UTF8",
		"--auth=scram-sha-256", "--username=bench", "--pwfile=password")
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}
