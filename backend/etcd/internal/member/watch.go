package member

import (
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
)

// watchResponseBytes is about the most that one response to a watcher carries.
const watchResponseBytes = 4 << 20

// splitWatchResponses sends a large response to a watcher as several. For one that is
// catching up, etcd puts 1,000 revisions in a response, whatever their size, and the
// client would hold several copies of all that to receive and decode it.
func splitWatchResponses(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if call.FullMethod == pb.Watch_Watch_FullMethodName {
		stream = splittingStream{stream}
	}
	return handle(server, stream)
}

type splittingStream struct{ grpc.ServerStream }

func (s splittingStream) SendMsg(message any) error {
	response, ok := message.(*pb.WatchResponse)
	if !ok || response.Fragment || firstPart(response.Events) == len(response.Events) {
		return s.ServerStream.SendMsg(message)
	}
	for rest := response.Events; len(rest) > 0; {
		events := rest[:firstPart(rest)]
		rest = rest[len(events):]
		// A client may take a short response to hold every event up to the revision in
		// its header. So each part, the last one too, names only what it reaches.
		header := &pb.ResponseHeader{
			ClusterId: response.Header.GetClusterId(), MemberId: response.Header.GetMemberId(), RaftTerm: response.Header.GetRaftTerm(),
			Revision: events[len(events)-1].Kv.ModRevision,
		}
		if err := s.ServerStream.SendMsg(&pb.WatchResponse{Header: header, WatchId: response.WatchId, Events: events}); err != nil {
			return err
		}
	}
	return nil
}

// firstPart returns how many of the events go in one response. It never splits a revision.
func firstPart(events []*mvccpb.Event) int {
	bytes := 0
	for i, event := range events {
		if bytes >= watchResponseBytes && event.Kv.ModRevision != events[i-1].Kv.ModRevision {
			return i
		}
		bytes += len(event.Kv.Key) + len(event.Kv.Value) + len(event.PrevKv.GetValue())
	}
	return len(events)
}
