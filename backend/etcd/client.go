package etcd

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/delayq/delayq/backend"
)

var (
	errNoConnection = invalid("the etcd client has no connection; make one with clientv3.New, or use etcd.Open")
	errWrapped      = invalid("the etcd client's KV, Watcher or Lease is wrapped, as by a namespace, and delayq would " +
		"bypass the wrapper; give etcd.New a plain client, and keep queues apart with Options.Prefix")
	errClientLogin = fmt.Errorf("%w: the etcd client cannot replace its expired token on an etcd before 3.4.28; "+
		"use etcd.Open, which can, or upgrade etcd", backend.ErrDenied)
)

// New returns a store on the client's connection, with its login. Closing the
// store leaves the client open.
//
// The client must come from [clientv3.New], and its KV, Watcher and Lease must not
// be wrapped, as by a namespace. Otherwise every call fails with [backend.ErrInvalid],
// as it does if the client leads to etcd's gRPC proxy.
//
// Set the client's DialKeepAliveTime, so that it notices a dead connection. With a
// login on an etcd before 3.4.28, use [Open]: there a client cannot log in again.
func New(client *clientv3.Client) *Store {
	leaveOpen := func() error { return nil }
	if err := checkClient(client); err != nil {
		return newStore(context.Background(), refusingConn{err}, leaveOpen)
	}
	store := newStore(client.Ctx(), client.ActiveConnection(), leaveOpen)
	if client.Username != "" {
		store.hasLogin = true
		store.checkLogin = func(ctx context.Context) error { return checkClientLogin(ctx, client) }
	}
	return store
}

// checkClient refuses a client whose connection alone does not do what the client
// does. Any wrapper may have a namespace inside it.
func checkClient(client *clientv3.Client) error {
	switch {
	case client == nil || client.ActiveConnection() == nil:
		return errNoConnection
	case !isPlain(client.KV) || !isPlain(client.Watcher) || !isPlain(client.Lease):
		return errWrapped
	}
	return nil
}

// isPlain reports whether a part of a client has one of the client package's own types.
func isPlain(part any) bool {
	kind := reflect.TypeOf(part)
	return kind != nil && kind.Kind() == reflect.Pointer && kind.Elem().PkgPath() == reflect.TypeFor[clientv3.Client]().PkgPath()
}

// checkClientLogin fails if etcd refuses a client's login for the old token that it
// carries; see [login]. The client itself keeps trying, and reports only a time-out.
func checkClientLogin(ctx context.Context, client *clientv3.Client) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stopIfRefused := grpc.OnFinish(func(err error) {
		if errors.Is(rpctypes.Error(err), rpctypes.ErrInvalidAuthToken) {
			stop(errClientLogin)
		}
	})
	request := &pb.AuthenticateRequest{Name: client.Username, Password: client.Password}
	_, _ = pb.NewAuthClient(client.ActiveConnection()).Authenticate(ctx, request, stopIfRefused) // only that refusal matters
	if errors.Is(context.Cause(ctx), errClientLogin) {
		return errClientLogin
	}
	return nil
}

// refusingConn takes the place of a refused client's connection.
type refusingConn struct{ reason error }

func (c refusingConn) Invoke(context.Context, string, any, any, ...grpc.CallOption) error {
	return c.reason
}

func (c refusingConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, c.reason
}
