// Package connect turns a store's URL into a store.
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
	scheme, _, _ := strings.Cut(url, "://")
	switch strings.ToLower(scheme) {
	case "etcd", "etcds":
		return openEtcd(ctx, url)
	default:
		return nil, fmt.Errorf("%w: the store's URL must begin with etcd:// or etcds://", backend.ErrInvalid)
	}
}

// WithoutLogin returns a store's URL with no user or password, fit to print.
func WithoutLogin(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
}
