package main

import (
	"context"
	"database/sql"
	"io"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
	"github.com/delayq/delayq/delayqueue/outbox"
)

var shedlockURL = connect.ServerURL{Owner: "ShedLock's", Flag: "--shedlock", Variable: "DELAYQ_SHEDLOCK"}

// shedlockServer is a server that has answered.
type shedlockServer struct {
	io.Closer
	store shedlock.Store
}

// open connects to the URL.
func (f *shedlockFlags) open(ctx context.Context) (shedlockServer, error) {
	u, err := shedlockURL.Parse(f.url)
	if err != nil {
		return shedlockServer{}, err
	}
	if u.Scheme == "redis" || u.Scheme == "rediss" {
		return f.openRedis(ctx, u)
	}
	switch connect.DialectOf(u.Scheme) {
	case outbox.Postgres:
		return f.openTable(ctx, u, shedlock.Postgres)
	case outbox.MySQL:
		return f.openTable(ctx, u, shedlock.MySQL)
	default:
		return shedlockServer{}, failure.Invalid("ShedLock's URL must begin with postgres://, mysql://, mariadb://, redis:// or rediss://")
	}
}

func (f *shedlockFlags) openTable(
	ctx context.Context, u *url.URL, newStore func(*sql.DB, shedlock.TableOptions) (shedlock.Store, error),
) (shedlockServer, error) {
	if f.keys != (shedlock.RedisOptions{}) {
		return shedlockServer{}, failure.Invalid("--shedlock-prefix and --shedlock-environment go with a Redis URL")
	}
	db, err := shedlockURL.OpenSQL(u)
	if err != nil {
		return shedlockServer{}, err
	}
	store, err := newStore(db, f.table)
	if err == nil {
		err = shedlockURL.Unreachable(db.PingContext(ctx))
	}
	if err != nil {
		_ = db.Close()
	}
	return shedlockServer{db, store}, err
}

func (f *shedlockFlags) openRedis(ctx context.Context, u *url.URL) (shedlockServer, error) {
	if f.table != (shedlock.TableOptions{}) {
		return shedlockServer{}, failure.Invalid("--shedlock-table goes with a PostgreSQL or MySQL URL")
	}
	client, err := connectRedis(ctx, u)
	if err != nil {
		return shedlockServer{}, err
	}
	store, err := shedlock.Redis(client, f.keys)
	return shedlockServer{client, store}, err
}

// connectRedis returns a client of the whole Cluster if the server is a node of one.
func connectRedis(ctx context.Context, u *url.URL) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(u.String())
	if err != nil || u.Hostname() == "" {
		return nil, failure.Invalid("write ShedLock's URL as redis://USER:PASSWORD@HOST:PORT/NUMBER")
	}
	options.ContextTimeoutEnabled = true
	logging.Disable()
	node := redis.NewClient(options)
	if err := node.Ping(ctx).Err(); err != nil {
		_ = node.Close()
		return nil, shedlockURL.Unreachable(err)
	}
	// An error means that there is no Cluster, or that this user may not list its nodes.
	if node.ClusterSlots(ctx).Err() != nil { //nolint:staticcheck // Redis 6 does not have CLUSTER SHARDS
		return node, nil
	}
	_ = node.Close()
	cluster, err := redis.ParseClusterURL(u.String())
	if err != nil {
		return nil, failure.Invalid("ShedLock's server is a Redis Cluster; remove db, and other parameters of a single server, from its URL")
	}
	cluster.ContextTimeoutEnabled = true
	return redis.NewClusterClient(cluster), nil
}
