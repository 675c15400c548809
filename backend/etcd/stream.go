package etcd

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
)

// watchStream is a gRPC watch stream to one member. The client's own watcher
// will not do: it buffers without limit, and it resumes after a break without
// saying so, which can skip events. This one makes the server wait for a slow
// reader, and ends at the first break.
type watchStream struct {
	grpc pb.Watch_WatchClient
}

// openStream starts a stream that lasts as long as ctx. Each stream begins with a
// new login, so an expired token does no harm.
func (s *Store) openStream(ctx context.Context) (watchStream, error) {
	stream, err := s.watches.Watch(clientv3.WithRequireLeader(ctx), callOptions...)
	return watchStream{stream}, err
}

// send drops its error, which ends the stream: receive reports the cause.
func (s watchStream) send(request *pb.WatchRequest) { _ = s.grpc.Send(request) }

// create adds a watcher, with an id above zero.
//
// It does not ask for fragments. The stream takes a response of any size, and the
// time that etcd needs to split one grows with the square of its events.
func (s watchStream) create(id int64, keys backend.Range, from int64) {
	request := &pb.WatchCreateRequest{WatchId: id, StartRevision: from}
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

func (s watchStream) receive() (*pb.WatchResponse, error) { return s.grpc.Recv() }

// revisionsPerResponse is the most revisions that etcd replays in one response.
const revisionsPerResponse = 1000

// reportedProgress returns a progress report if a response proves one. Unless etcd
// has cut a response short, it holds every event up to the revision in its header.
func reportedProgress(response *pb.WatchResponse) *pb.WatchResponse {
	count := len(response.Events)
	if count == 0 || count >= revisionsPerResponse || response.Events[count-1].Kv.ModRevision >= response.Header.GetRevision() {
		return nil
	}
	return &pb.WatchResponse{Header: response.Header, WatchId: response.WatchId}
}

// eventsPerPart is about how many events a watch works on at a time.
const eventsPerPart = 4096

// split yields a response in parts of whole revisions, and lets go of each. A
// replayed response can be huge, since its revisions may hold any number of keys.
// If the response proves progress beyond its events, a last part reports that.
func split(response *pb.WatchResponse) iter.Seq[*pb.WatchResponse] {
	return func(yield func(*pb.WatchResponse) bool) {
		report := reportedProgress(response)
		for events := response.Events; ; events = response.Events {
			end := eventsPerPart
			for end < len(events) && events[end].Kv.ModRevision == events[end-1].Kv.ModRevision {
				end++
			}
			if end >= len(events) {
				if yield(response) && report != nil {
					yield(report)
				}
				return
			}
			part := &pb.WatchResponse{Header: response.Header, WatchId: response.WatchId, Events: slices.Clone(events[:end])}
			clear(events[:end])
			if response.Events = events[end:]; !yield(part) {
				return
			}
		}
	}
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
