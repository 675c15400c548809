package etcd_test

import (
	"context"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

func TestTheProxyIsRefused(t *testing.T) {
	t.Parallel()
	installed, admin := runProgram(t)
	proxy := installed.Proxy()
	refused := func(t *testing.T, err error) {
		t.Helper()
		wantError(t, err, backend.ErrInvalid, "grpc-proxy", "members")
	}

	t.Run("by Open", func(t *testing.T) {
		_, err := etcd.Open(t.Context(), "etcd://"+proxy)
		refused(t, err)
	})
	t.Run("by every call on a caller's client", func(t *testing.T) {
		for _, call := range everyCall(t.Context(), etcd.New(dial(t, proxy)), 1) {
			refused(t, call())
		}
	})
	t.Run("when it takes a member's place", func(t *testing.T) {
		var diverted atomic.Bool
		toProxy := dial(t, proxy).ActiveConnection()
		divert := func(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
			start grpc.Streamer, options ...grpc.CallOption,
		) (grpc.ClientStream, error) {
			if diverted.Load() {
				return toProxy.NewStream(ctx, kind, method, options...)
			}
			return start(ctx, kind, conn, method, options...)
		}
		store := etcd.New(dial(t, installed.Addr, grpc.WithChainStreamInterceptor(divert)))
		revision := put(t, store, "app/a")
		diverted.Store(true)
		calls := everyCall(t.Context(), store, 1)
		refused(t, calls["Watch"]())
		refused(t, calls["Commit"]())

		diverted.Store(false)
		watch(t, store, "app/", revision).reach(revision)
	})
	t.Run("with a login", func(t *testing.T) {
		requireLogin(t, admin)
		_, err := etcd.Open(t.Context(), "etcd://me:secret@"+proxy)
		refused(t, err)
	})
}
