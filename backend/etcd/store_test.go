package etcd_test

import (
	"context"
	"errors"
	"iter"
	"net"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/internal/testing/program"
)

func TestMain(m *testing.M) {
	program.RunTogether(4)
	goleak.VerifyTestMain(m)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	backendtest.Run(t, func(t *testing.T) backendtest.Fixture {
		server := etcdtest.Start(t, etcdtest.Options{})
		return fixture(t, server.URL(), server.Client())
	})
}

func fixture(t *testing.T, url string, admin *clientv3.Client) backendtest.Fixture {
	return backendtest.Fixture{Store: etcd.Patient(open(t, url)), Prefix: "app/", Compact: func(revision int64) error {
		_, err := admin.Compact(t.Context(), revision, clientv3.WithCompactPhysical())
		return err
	}}
}

func TestCloseLeavesTheCallersClientOpen(t *testing.T) {
	t.Parallel()
	client := etcdtest.Start(t, etcdtest.Options{}).Client()
	check(t, etcd.New(client).Close())
	store := etcd.New(client)
	put(t, store, "app/a")

	_ = client.Close() // it reports its own cancellation
	_, _, err := store.Get(t.Context())
	wantError(t, err, backend.ErrClosed)
}

func TestRenewAfterARestart(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	store := open(t, server.URL())
	lease, err := store.Grant(t.Context(), time.Minute)
	check(t, err)
	check(t, store.Renew(t.Context(), lease))
	server.Restart()
	check(t, store.Renew(t.Context(), lease))
}

func TestCallsEndWithoutADeadline(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	store := open(t, server.URL())
	server.Stop()

	calls := []func(context.Context) error{
		func(ctx context.Context) error { _, _, err := store.Get(ctx); return err },
		func(ctx context.Context) error { return store.Renew(ctx, 1) },
		func(ctx context.Context) error {
			next, stop := iter.Pull2(store.Watch(ctx, backend.Prefix("app/"), 0))
			defer stop()
			_, err, _ := next()
			return err
		},
	}
	results := make(chan error, len(calls))
	for _, call := range calls {
		go func() { results <- call(t.Context()) }()
	}
	for range calls {
		if err := <-results; !errors.Is(err, backend.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want ErrUnavailable and no error of the caller's context", err)
		}
	}
}

func open(t *testing.T, url string, options ...etcd.Option) *etcd.Store {
	t.Helper()
	store, err := etcd.Open(t.Context(), url, options...)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

func putting(key string) backend.Change {
	return backend.Change{Writes: []backend.Write{backend.Put(key, []byte("value"), 0)}}
}

func put(t *testing.T, store backend.Store, key string) (revision int64) {
	t.Helper()
	outcomes, err := store.Commit(t.Context(), putting(key))
	check(t, err)
	return outcomes[0].Revision
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

// await returns a channel's next value.
func await[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(time.Minute):
		t.Fatal("nothing came for a minute")
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}
