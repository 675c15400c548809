package redis

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	openTimeout = 2800 * time.Millisecond
	// catchUpFor bounds the upkeep that a store does before it is first used.
	catchUpFor = time.Second
)

// Open connects to the server or the Cluster at a URL of the form
//
//	redis://[[user]:password@]host[:port][,host[:port]...][/database][?name=value&...]
//
// or rediss:// for TLS. The default port is 6379. With master=NAME the hosts are
// Sentinels, whose own login is sentinel_user and sentinel_password. The other names are
// namespace, history, history_size and persistence=optional, as the options describe.
//
// The context bounds only the opening, which takes at most three seconds. It fails as
// [New] does, and with [backend.ErrInvalid] for a bad URL. No error shows a password.
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	t, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if err := t.apply(options); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	var store *Store
	client, err := t.dial(ctx)
	if err == nil {
		store, err = start(ctx, client, t.settings, client.Close)
	}
	if err != nil {
		return nil, fmt.Errorf("redis at %s: %w", strings.Join(t.client.Addrs, ", "), err)
	}
	return store, nil
}

// New returns a store on a client of one server, of Sentinel or of a Cluster. Closing the
// store leaves the client open. Its pool needs at least two connections.
//
// It fails with [backend.ErrDenied] for a wrong login, with [backend.ErrUnavailable] if the
// server does not answer, and with [backend.ErrInvalid] if it is too old, forbids INFO in
// a script, may evict keys or would lose them at a restart. The error names the remedy.
func New(ctx context.Context, client goredis.UniversalClient, options ...Option) (*Store, error) {
	chosen := settings{namespace: defaultNamespace}
	if err := chosen.apply(options); err != nil {
		return nil, err
	}
	return start(ctx, client, chosen, func() error { return nil })
}

// dial returns the kind of client that the hosts need. It leaves any fault of the
// connection for the first request to find.
func (t *target) dial(ctx context.Context) (goredis.UniversalClient, error) {
	o := t.client
	o.Username, o.Password, o.TLSConfig = t.user, t.password, t.tls
	o.Protocol, o.DisableIdentity = 2, true
	o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled = -1, 1, true
	o.DialTimeout, o.ReadTimeout = openTimeout, callTimeout
	if o.MasterName != "" {
		return goredis.NewUniversalClient(&o), nil
	}
	if len(o.Addrs) == 1 {
		client := goredis.NewUniversalClient(&o)
		server := parseInfo(client.Info(ctx, "server").Val())
		mode := cmp.Or(server["redis_mode"], server["server_mode"])
		if mode != "cluster" && mode != "sentinel" {
			return client, nil
		}
		_ = client.Close() // it has done nothing
		if mode == "sentinel" {
			return nil, invalid("this is a Sentinel; add ?master=NAME to the URL")
		}
	}
	if o.IsClusterMode = true; o.DB != 0 {
		return nil, invalid("a Cluster has only database 0; for Sentinel, add ?master=NAME to the URL")
	}
	return goredis.NewUniversalClient(&o), nil
}

func start(ctx context.Context, client goredis.UniversalClient, chosen settings, release func() error) (*Store, error) {
	s := &Store{client: client, settings: chosen, release: sync.OnceValue(release)}
	s.life, s.end = context.WithCancel(context.Background())
	s.feed.read = s.awaitLog
	err := s.check(ctx)
	if err == nil {
		_, err = s.call(ctx, setupScript, arguments{s.historyAge.Milliseconds(), s.historyBytes})
	}
	// If no client has been connected, leases are overdue, and a lock may look held.
	var pause time.Duration
	for began := time.Now(); err == nil && pause == 0 && time.Since(began) < catchUpFor; {
		pause, err = s.upkeepOnce(ctx)
	}
	if err != nil {
		_ = s.Close() // err says what went wrong
		return nil, err
	}
	s.background.Go(func() { s.runUpkeep(pause) })
	s.background.Go(s.keepChecking)
	return s, nil
}

// check refuses a server that could lose tasks, and a login that could leave a script
// half done.
func (s *Store) check(ctx context.Context) error {
	server, err := s.examine(ctx)
	if err != nil {
		return err
	}
	if unfit := server.unfit(s.settings); unfit != nil {
		return invalid("%s", *unfit)
	}
	_, err = s.call(ctx, permitScript, nil)
	return err
}
