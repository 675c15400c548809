package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/window"
)

const openTimeout = 2800 * time.Millisecond

// Option changes how [Open] connects. For any other setting, give [New] a client.
type Option func(*settings)

type settings clientv3.Config

// WithTLS connects over TLS with this configuration, whichever scheme the URL
// has. Without it, etcds:// trusts the system's certificate authorities. A nil
// configuration changes nothing.
func WithTLS(config *tls.Config) Option {
	return func(c *settings) {
		if config != nil {
			c.TLS = config
		}
	}
}

// WithLogin logs in as a user, in place of any login in the URL. If both
// strings are empty it changes nothing.
func WithLogin(user, password string) Option {
	return func(c *settings) {
		if user != "" || password != "" {
			c.Username, c.Password = user, password
		}
	}
}

// Open connects to the cluster at a URL of the form
//
//	etcd://[user:password@]host[:port][,host[:port]...]
//
// or etcds:// for TLS. The default port is 2379. The context bounds only the
// opening, which takes at most three seconds.
//
// It fails with [backend.ErrInvalid] for a bad URL or one that leads to etcd's gRPC
// proxy, [backend.ErrDenied] for a wrong login, and [backend.ErrUnavailable] if no
// member answers. No error shows the password.
func Open(ctx context.Context, url string, options ...Option) (*Store, error) {
	cluster, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	config := clientConfig(cluster)
	for _, option := range options {
		option((*settings)(&config))
	}
	if (config.Username == "") != (config.Password == "") {
		return nil, invalid("an etcd login needs both a user name and a password")
	}
	store, err := connect(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("etcd at %s: %w", strings.Join(cluster.addresses, ", "),
			classify(ctx, err, backend.ErrUnavailable))
	}
	store.clock = httpClock{addresses: cluster.addresses, tls: config.TLS}
	return store, nil
}

func clientConfig(cluster target) clientv3.Config {
	config := clientv3.Config{
		Endpoints:            cluster.addresses,
		Username:             cluster.user,
		Password:             cluster.password,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second, // the least that gRPC allows
		DialKeepAliveTimeout: 3 * time.Second,
		DialOptions: []grpc.DialOption{
			grpc.WithStaticStreamWindowSize(window.Stream), grpc.WithStaticConnWindowSize(window.Connection),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
				MinConnectTimeout: callTimeout,
			}),
		},
	}
	if cluster.secure {
		config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return config
}

// connect makes a client, logs in and waits for a member to answer. Its error is
// untranslated.
func connect(ctx context.Context, config clientv3.Config) (*Store, error) {
	hasLogin := config.Username != ""
	if hasLogin {
		config.DialOptions = append(config.DialOptions, loginOptions(config.Username, config.Password)...)
		config.Username, config.Password = "", ""
	}
	client, err := clientv3.New(config)
	if err != nil {
		return nil, err
	}
	store := newStore(client.Ctx(), client.ActiveConnection(), func() error {
		if err := client.Close(); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
	store.hasLogin = hasLogin

	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := store.attempt(ctx, isTransient, store.refuseProxy); err != nil {
		_ = store.Close() // err says what went wrong
		return nil, err
	}
	return store, nil
}
