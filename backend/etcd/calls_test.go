package etcd_test

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

// everyCall returns one use of each kind of request that a store sends. They stay
// within "app/", and the lease is the one to renew.
func everyCall(ctx context.Context, store *etcd.Store, lease backend.Lease) map[string]func() error {
	keys := backend.Prefix("app/")
	return map[string]func() error{
		"Get":     func() error { _, _, err := store.Get(ctx, backend.Ref{Key: "app/a"}); return err },
		"List":    func() error { _, err := store.List(ctx, backend.Query{Range: keys, Limit: 1, Wide: true}); return err },
		"Count":   func() error { _, err := store.Count(ctx, keys, keys); return err },
		"Commit":  func() error { _, err := store.Commit(ctx, putting("app/a")); return err },
		"Grant":   func() error { _, err := store.Grant(ctx, time.Minute); return err },
		"Renew":   func() error { return store.Renew(ctx, lease) },
		"Revoke":  func() error { return store.Revoke(ctx, lease+1000) },
		"Inspect": func() error { _, err := store.Inspect(ctx); return err },
		"Watch": func() error {
			for _, err := range store.Watch(ctx, keys, 0) {
				return err
			}
			return ctx.Err()
		},
	}
}
