package etcd

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// firstLoginTimeout is how long the first request for a token may take.
const firstLoginTimeout = time.Second

// login keeps a connection supplied with a token, for a store from [Open].
//
// The etcd client can do that too, but it sends the old token along when it asks
// for a new one. Before 3.4.28 etcd refuses such a request, so the client never
// recovers from a restart or from an expired token.
type login struct {
	user, password string

	// token is the metadata for each request. Every login stores a new pointer.
	token atomic.Pointer[map[string]string]
	// renewing lets one caller log in at a time.
	renewing *semaphore.Weighted
}

// loginOptions make a connection log in as a user.
func loginOptions(user, password string) []grpc.DialOption {
	l := &login{user: user, password: password, renewing: semaphore.NewWeighted(1)}
	l.token.Store(new(map[string]string))
	return []grpc.DialOption{
		grpc.WithPerRPCCredentials(l), grpc.WithChainUnaryInterceptor(l.call), grpc.WithChainStreamInterceptor(l.openStream),
	}
}

// GetRequestMetadata implements [credentials.PerRPCCredentials].
func (l *login) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	if request, _ := credentials.RequestInfoFromContext(ctx); request.Method == pb.Auth_Authenticate_FullMethodName {
		return nil, nil
	}
	return *l.token.Load(), nil
}

// RequireTransportSecurity implements [credentials.PerRPCCredentials].
func (*login) RequireTransportSecurity() bool { return false }

// call repeats a request with a new token if etcd refuses the old one. Such a
// request has had no effect.
func (l *login) call(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	used := l.token.Load()
	err := invoke(ctx, method, request, reply, conn, options...)
	if err == nil || method == pb.Auth_Authenticate_FullMethodName || !needsNewToken(err) {
		return err
	}
	if err := l.renew(ctx, conn, used); err != nil {
		return err
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// openStream logs in first. A stream keeps the token that it starts with, and some
// versions of etcd report an expired one as a missing permission.
func (l *login) openStream(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if err := l.renew(ctx, conn, l.token.Load()); err != nil {
		return nil, err
	}
	return open(ctx, kind, conn, method, options...)
}

// renew replaces a token, unless another caller has just done so. Checking a
// password is slow on purpose, so callers that wait together share one login.
func (l *login) renew(ctx context.Context, conn *grpc.ClientConn, old *map[string]string) error {
	if err := l.renewing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.renewing.Release(1)
	if l.token.Load() != old {
		return nil
	}
	reply, err := l.authenticate(ctx, conn)
	switch {
	case err == nil:
		l.token.Store(&map[string]string{rpctypes.TokenFieldNameGRPC: reply.Token})
	case errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled):
		l.token.Store(new(map[string]string))
	default:
		return err
	}
	return nil
}

// authenticate asks again if no answer comes, and each time waits twice as long. The request
// may have gone to a frozen member. The [monitor] cannot tell, as its polls need the token too.
func (l *login) authenticate(ctx context.Context, conn *grpc.ClientConn) (*pb.AuthenticateResponse, error) {
	request := &pb.AuthenticateRequest{Name: l.user, Password: l.password}
	for timeout := firstLoginTimeout; ; timeout *= 2 {
		try, cancel := context.WithTimeout(ctx, timeout)
		reply, err := pb.NewAuthClient(conn).Authenticate(try, request, callOptions...)
		timedOut := err != nil && contextError(try) != nil
		cancel()
		if !timedOut || contextError(ctx) != nil {
			return reply, err
		}
	}
}

// rolesChanged is how etcd 3.4.16 words [rpctypes.ErrAuthOldRevision], with no code.
const rolesChanged = "auth: revision in header is old"

// needsNewToken reports whether etcd refused a request for its token, or for having none.
func needsNewToken(err error) bool {
	if rpctypes.ErrorDesc(err) == rolesChanged {
		return true
	}
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrInvalidAuthToken) || errors.Is(err, rpctypes.ErrAuthOldRevision) ||
		errors.Is(err, rpctypes.ErrUserEmpty)
}
