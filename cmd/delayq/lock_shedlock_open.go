package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/delayq/delayq/delayqueue/lock/shedlock"
)

// shedlockServer is a server that has answered.
type shedlockServer struct {
	io.Closer
	store shedlock.Store
}

// open connects to the URL. It passes on no parser's error, which may quote a password.
func (f *shedlockFlags) open(ctx context.Context) (shedlockServer, error) {
	if f.address() == "" {
		return shedlockServer{}, invalid("name ShedLock's server with --shedlock or DELAYQ_SHEDLOCK")
	}
	u, err := url.Parse(f.address())
	// A later "@" means that part of a password was taken for the host or the path.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return shedlockServer{}, invalid("ShedLock's URL is malformed; percent-encode any / ? # @ or %% in its password")
	}
	switch u.Scheme {
	case "postgres", "postgresql":
		return f.openTable(ctx, u, openPostgres, shedlock.Postgres)
	case "mysql", "mariadb":
		return f.openTable(ctx, u, openMySQL, shedlock.MySQL)
	case "redis", "rediss":
		return f.openRedis(ctx, u)
	default:
		return shedlockServer{}, invalid("ShedLock's URL must begin with postgres://, mysql://, mariadb://, redis:// or rediss://")
	}
}

func (f *shedlockFlags) openTable(
	ctx context.Context, u *url.URL,
	open func(*url.URL) (*sql.DB, error), newStore func(*sql.DB, shedlock.TableOptions) (shedlock.Store, error),
) (shedlockServer, error) {
	if f.keys != (shedlock.RedisOptions{}) {
		return shedlockServer{}, invalid("--shedlock-prefix and --shedlock-environment go with a Redis URL")
	}
	db, err := open(u)
	if err != nil {
		return shedlockServer{}, err
	}
	store, err := newStore(db, f.table)
	if err == nil {
		err = unreachable(db.PingContext(ctx))
	}
	if err != nil {
		_ = db.Close()
	}
	return shedlockServer{db, store}, err
}

func (f *shedlockFlags) openRedis(ctx context.Context, u *url.URL) (shedlockServer, error) {
	if f.table != (shedlock.TableOptions{}) {
		return shedlockServer{}, invalid("--shedlock-table goes with a PostgreSQL or MySQL URL")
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
		return nil, invalid("write ShedLock's URL as redis://USER:PASSWORD@HOST:PORT/NUMBER")
	}
	options.ContextTimeoutEnabled = true
	logging.Disable()
	node := redis.NewClient(options)
	if err := node.Ping(ctx).Err(); err != nil {
		_ = node.Close()
		return nil, unreachable(err)
	}
	// An error means that there is no Cluster, or that this user may not list its nodes.
	if node.ClusterSlots(ctx).Err() != nil { //nolint:staticcheck // Redis 6 does not have CLUSTER SHARDS
		return node, nil
	}
	_ = node.Close()
	cluster, err := redis.ParseClusterURL(u.String())
	if err != nil {
		return nil, invalid("ShedLock's server is a Redis Cluster; remove db, and other parameters of a single server, from its URL")
	}
	cluster.ContextTimeoutEnabled = true
	return redis.NewClusterClient(cluster), nil
}

func unreachable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot connect to ShedLock's server; check --shedlock or DELAYQ_SHEDLOCK: %w", err)
}

func openPostgres(u *url.URL) (*sql.DB, error) {
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, invalid("write ShedLock's URL as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and check its parameters and the files that they name")
	}
	return stdlib.OpenDB(*config), nil
}

var mysqlZonePattern = regexp.MustCompile(`^[\w/:+-]+$`)

// openMySQL takes only known parameters: the driver would run any other as SQL.
func openMySQL(u *url.URL) (*sql.DB, error) {
	malformed := invalid("write ShedLock's URL as mysql://USER:PASSWORD@HOST:PORT/DATABASE, with no parameters but tls=true and time_zone=ZONE")
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Logger = new(mysql.NopLogger)

	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B")) // a zone's sign is no space
	if err != nil || u.Hostname() == "" {
		return nil, malformed
	}
	for name := range query {
		switch value := query.Get(name); {
		case name == "tls":
			config.TLSConfig = value
		case name == "time_zone" && mysqlZonePattern.MatchString(value):
			config.Params = map[string]string{name: "'" + value + "'"}
		default:
			return nil, malformed
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, malformed
	}
	return sql.OpenDB(connector), nil
}
