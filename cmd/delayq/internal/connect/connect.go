// Package connect opens what a URL names: a store, or another server such as an SQL database.
package connect

import (
	"context"
	"fmt"
	"strings"

	"github.com/delayq/delayq/backend"
)

// Open connects to the store at a URL. No error quotes the URL, which may hold a
// password.
func Open(ctx context.Context, url string) (backend.Store, error) {
	switch {
	case hasScheme(url, "etcd"):
		return openEtcd(ctx, url)
	case IsRedis(url):
		return openRedis(ctx, url)
	default:
		return nil, fmt.Errorf("%w: the store's URL must begin with etcd://, etcds://, redis:// or rediss://", backend.ErrInvalid)
	}
}

// IsRedis reports whether a URL names a Redis store.
func IsRedis(url string) bool { return hasScheme(url, "redis") }

// hasScheme reports whether a URL has a scheme, or its form for TLS.
func hasScheme(url, plain string) bool {
	scheme, _, _ := strings.Cut(url, "://")
	return strings.EqualFold(scheme, plain) || strings.EqualFold(scheme, plain+"s")
}

// WithoutLogin returns a store's URL with no user, password or query, fit to print.
func WithoutLogin(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	place, _, _ := strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
	return scheme + "://" + place
}
