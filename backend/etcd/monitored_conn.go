package etcd

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// maxRedirects is how often a request asks gRPC for another member. After that it takes a
// silent one, which may be the only one left.
const maxRedirects = 8

var errRedirected = status.Error(codes.Unavailable, "the request was not sent to an etcd member that has stopped answering")

// monitoredConn puts a connection's calls and streams under a [monitor], and keeps them
// away from silent members.
type monitoredConn struct {
	conn    grpc.ClientConnInterface
	monitor *monitor
}

func (c monitoredConn) Invoke(ctx context.Context, method string, message, reply any, options ...grpc.CallOption) error {
	ctx, r := c.monitor.newRequest(ctx)
	defer r.interrupt(nil)
	defer c.monitor.trackCall(r)()
	options = append(slices.Clip(options), grpc.PerRPCCredentials(r))
	err := sendToLiveMember(func() error { return c.conn.Invoke(ctx, method, message, reply, options...) })
	if answer, ok := reply.(interface{ GetHeader() *pb.ResponseHeader }); ok && err == nil {
		c.monitor.noteTerm(answer.GetHeader())
	}
	return explainInterruption(ctx, err)
}

func (c monitoredConn) NewStream(ctx context.Context, kind *grpc.StreamDesc, method string, options ...grpc.CallOption,
) (stream grpc.ClientStream, err error) {
	ctx, r := c.monitor.newRequest(ctx)
	options = append(slices.Clip(options), grpc.PerRPCCredentials(r))
	err = sendToLiveMember(func() (err error) {
		stream, err = c.conn.NewStream(ctx, kind, method, options...)
		return err
	})
	if err != nil {
		r.interrupt(nil)
		return nil, err
	}
	c.monitor.trackStream(ctx, r)
	return monitoredStream{ClientStream: stream, life: ctx}, nil
}

// monitoredStream says why the monitor ended a stream.
type monitoredStream struct {
	grpc.ClientStream
	life context.Context
}

func (s monitoredStream) RecvMsg(message any) error {
	return explainInterruption(s.life, s.ClientStream.RecvMsg(message))
}

// explainInterruption replaces a request's error with the monitor's reason for ending ctx, if it did.
func explainInterruption(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errNewLeader) || errors.Is(cause, errSilentMember) {
		return cause
	}
	return err
}

// request is one call or stream, as the monitor sees it.
//
// It poses as the call's credentials, and adds none. That is the one way in which gRPC
// tells which member it has chosen before it sends anything.
type request struct {
	monitor   *monitor
	interrupt context.CancelCauseFunc
	// term is the latest raft term that was known when the call began, or zero.
	term uint64
	// address is nil until gRPC has chosen a member.
	address atomic.Pointer[net.Addr]
	// redirects is how many more silent members the request may refuse.
	redirects atomic.Int32
}

// newRequest returns a request, and the context that interrupting it ends.
func (m *monitor) newRequest(ctx context.Context) (context.Context, *request) {
	ctx, interrupt := context.WithCancelCause(ctx)
	r := &request{monitor: m, interrupt: interrupt}
	r.redirects.Store(maxRedirects)
	return ctx, r
}

// sendToLiveMember runs start again each time that its request refuses a silent member.
// Nothing was sent then.
func sendToLiveMember(start func() error) error {
	for {
		if err := start(); !errors.Is(err, errRedirected) {
			return err
		}
	}
}

// member returns the address that the request went to, or "".
func (r *request) member() string {
	if address := r.address.Load(); address != nil {
		return (*address).String()
	}
	return ""
}

// GetRequestMetadata implements [credentials.PerRPCCredentials].
func (r *request) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	chosen, ok := peer.FromContext(ctx)
	if !ok || chosen.Addr == nil {
		return nil, nil
	}
	if r.redirects.Add(-1) >= 0 && r.monitor.isSilent(chosen.Addr) {
		return nil, errRedirected
	}
	r.address.Store(&chosen.Addr)
	return nil, nil
}

// RequireTransportSecurity implements [credentials.PerRPCCredentials].
func (*request) RequireTransportSecurity() bool { return false }
