package etcd_test

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/namespace"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestNewRefusesAClientThatItWouldBypass(t *testing.T) {
	t.Parallel()
	admin := etcdtest.Start(t, etcdtest.Options{}).Client()
	wrapped := func(wrap func(*clientv3.Client)) *clientv3.Client {
		client := dial(t, admin.Endpoints()[0])
		wrap(client)
		return client
	}
	type ownWrapper struct{ clientv3.KV }
	for name, test := range map[string]struct {
		client *clientv3.Client
		remedy string
	}{
		"KV":            {wrapped(func(c *clientv3.Client) { c.KV = namespace.NewKV(c.KV, "prod/") }), "Prefix"},
		"Watcher":       {wrapped(func(c *clientv3.Client) { c.Watcher = namespace.NewWatcher(c.Watcher, "prod/") }), "Prefix"},
		"Lease":         {wrapped(func(c *clientv3.Client) { c.Lease = namespace.NewLease(c.Lease, "prod/") }), "Prefix"},
		"wrapped twice": {wrapped(func(c *clientv3.Client) { c.KV = ownWrapper{namespace.NewKV(c.KV, "prod/")} }), "Prefix"},
		"no connection": {clientv3.NewCtxClient(t.Context()), "clientv3.New"},
		"nil":           {nil, "clientv3.New"},
	} {
		t.Run(name, func(t *testing.T) {
			store := etcd.New(test.client)
			for _, call := range everyCall(t.Context(), store, 1) {
				wantError(t, call(), backend.ErrInvalid, test.remedy)
			}
			check(t, store.Close())
		})
	}
	stored, err := admin.Get(t.Context(), "", clientv3.WithPrefix())
	check(t, err)
	if stored.Count != 0 {
		t.Errorf("the refused clients wrote %v", stored.Kvs)
	}
}
