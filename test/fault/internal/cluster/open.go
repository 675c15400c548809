//go:build unix

package cluster

import (
	"context"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

// Open connects by a URL that a [Store] gave.
func Open(ctx context.Context, url string) (backend.Store, error) {
	if strings.HasPrefix(url, sentinelScheme) {
		return openThroughSentinel(ctx, url)
	}
	store, err := etcd.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return store, nil
}
