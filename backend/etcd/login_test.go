package etcd_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestEveryCallReplacesALostToken(t *testing.T) {
	t.Parallel()
	installed, admin := runProgram(t)
	requireLogin(t, admin)
	store := open(t, installed.URL(), etcd.WithLogin("me", "secret"))
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	check(t, store.Renew(t.Context(), lease))

	root := loggedIn(t, installed.Addr, "root")
	for name, call := range everyCall(t.Context(), store, lease) {
		// Setting a password drops the user's tokens, as their expiry does.
		_, err := root.UserChangePassword(t.Context(), "me", "secret")
		check(t, err)
		if err := call(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}

	installed.Restart()
	check(t, store.Renew(t.Context(), lease))
	usePrefixOnly(t, store)

	_, err = loggedIn(t, installed.Addr, "root").UserChangePassword(t.Context(), "me", "another")
	check(t, err)
	_, err = store.Commit(t.Context(), putting("app/a"))
	wantError(t, err, backend.ErrDenied, "password")
}

// An etcd member refuses a token until it has applied the login, which another member
// may have answered a moment before. Here etcd refuses a new token because the test has changed it.
// A watch meets that token in its first read, and not on its stream.
func TestACallIsRepeatedIfEtcdRefusesANewToken(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	requireLogin(t, server.Client())
	address := server.Client().Endpoints()[0]
	var spoilNext, spoilAll atomic.Bool
	spoil := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		err := invoke(ctx, method, request, reply, conn, options...)
		if login, ok := reply.(*pb.AuthenticateResponse); ok && (spoilNext.Swap(false) || spoilAll.Load()) {
			login.Token = "unknown.1"
		}
		return err
	}
	options := append(etcd.LoginOptions("me", "secret"), grpc.WithChainUnaryInterceptor(spoil))
	store := etcd.Patient(etcd.New(dial(t, address, options...)))
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)

	root := loggedIn(t, address, "root")
	for name, call := range everyCall(t.Context(), store, lease) {
		spoilNext.Store(true)
		_, err := root.UserChangePassword(t.Context(), "me", "secret")
		check(t, err)
		if err := call(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if spoilNext.Load() {
			t.Errorf("%s did not log in", name)
		}
	}

	spoilAll.Store(true)
	_, err = root.UserChangePassword(t.Context(), "me", "secret")
	check(t, err)
	wantError(t, store.Renew(t.Context(), lease), backend.ErrDenied, "password")
}

func TestALoginIsUsedOnceEtcdRequiresOne(t *testing.T) {
	t.Parallel()
	installed, admin := runProgram(t)
	store := open(t, installed.URL(), etcd.WithLogin("me", "secret"))
	put(t, store, "app/a")
	requireLogin(t, admin)
	put(t, store, "app/a")
}

func TestALoginThatGetsNoAnswerIsSentAgain(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	requireLogin(t, server.Client())
	var hung atomic.Bool
	hangOnce := func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if method == pb.Auth_Authenticate_FullMethodName && !hung.Swap(true) {
			<-ctx.Done()
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	options := append(etcd.LoginOptions("me", "secret"), grpc.WithChainUnaryInterceptor(hangOnce))
	put(t, etcd.Patient(etcd.New(dial(t, server.Client().Endpoints()[0], options...))), "app/a")
	if !hung.Load() {
		t.Error("the store never logged in")
	}
}

func TestACallersClientLogsInAgainOrNamesTheRemedy(t *testing.T) {
	t.Parallel()
	installed, admin := runProgram(t)
	requireLogin(t, admin)
	store := etcd.New(loggedIn(t, installed.Addr, "me"))
	put(t, store, "app/a")
	_, err := loggedIn(t, installed.Addr, "root").UserChangePassword(t.Context(), "me", "secret")
	check(t, err)

	// On an old etcd the client keeps trying until the first call runs out of time.
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, _, _ = store.Get(ctx)
	for range 2 {
		if _, _, err := store.Get(t.Context()); err != nil {
			wantError(t, err, backend.ErrDenied, "3.4.28", "etcd.Open")
		}
	}
}

func loggedIn(t *testing.T, address, user string) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{address}, Username: user, Password: "secret", Logger: zap.NewNop()})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}
