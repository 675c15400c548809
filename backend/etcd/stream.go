package etcd

import (
	"context"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/delayq/delayq/backend"
)

// watchStream is a gRPC watch stream to one member. The client's own watcher
// will not do: it buffers without limit, and it resumes after a break without
// saying so, which can skip events. This one makes the server wait for a slow
// reader, and ends at the first break.
type watchStream struct {
	grpc    pb.Watch_WatchClient
	mode    responseMode
	decoder *responseDecoder
}

// openStream starts a stream that lasts as long as ctx. Each stream begins with a
// new login, so an expired token does no harm.
func (s *Store) openStream(ctx context.Context) (watchStream, error) {
	return s.openStreamWith(ctx, wholeResponses)
}

func (s *Store) openStreamWith(ctx context.Context, mode responseMode) (watchStream, error) {
	decoder := new(responseDecoder)
	stream, err := s.watches.Watch(clientv3.WithRequireLeader(ctx),
		grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(mode.limit), grpc.ForceCodecV2(decoder))
	return watchStream{grpc: stream, mode: mode, decoder: decoder}, err
}

// send drops its error, which ends the stream: receive reports the cause.
func (s watchStream) send(request *pb.WatchRequest) { _ = s.grpc.Send(request) }

// create adds a watcher, with an id above zero.
func (s watchStream) create(id int64, keys backend.Range, from int64) {
	request := &pb.WatchCreateRequest{WatchId: id, StartRevision: from, Fragment: s.mode.fragments}
	start, end, ok := bounds(keys)
	request.Key = []byte(start)
	if ok {
		request.RangeEnd = []byte(end)
	} else {
		// etcd refuses an empty range, so watch one key for no kind of event.
		request.Filters = []pb.WatchCreateRequest_FilterType{pb.WatchCreateRequest_NOPUT, pb.WatchCreateRequest_NODELETE}
	}
	s.sendCreate(request)
}

func (s watchStream) sendCreate(request *pb.WatchCreateRequest) {
	s.send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: request}})
}

func (s watchStream) cancel(id int64) {
	s.send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CancelRequest{CancelRequest: &pb.WatchCancelRequest{WatchId: id}}})
}

func (s watchStream) requestProgress() {
	s.send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
}

// receive returns the next response, or the next fragment of one.
func (s watchStream) receive() (*pb.WatchResponse, error) {
	if s.decoder.hasMore() {
		return s.decoder.next()
	}
	return s.grpc.Recv()
}

// isTooLarge reports whether gRPC has ended a stream at a message over its limit. It has
// not read that message.
func isTooLarge(err error) bool {
	return status.Code(err) == codes.ResourceExhausted && !wasDeclined(err)
}

// cancellation returns the error for a response that ends a watcher.
func cancellation(response *pb.WatchResponse) error {
	switch {
	case response.CompactRevision > 0:
		// The compacted revision itself may have lost its deletes.
		return &backend.CompactedError{Oldest: response.CompactRevision + 1}
	case strings.Contains(response.CancelReason, rpctypes.ErrPermissionDenied.Error()):
		return errRole
	default:
		return fmt.Errorf("%w: etcd ended the watch: %s", backend.ErrUnavailable, response.CancelReason)
	}
}
