package etcd

import (
	"iter"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

// A watch works on one part of a response at a time. A part ends with the revision
// that takes it to either of these sizes.
const (
	eventsPerPart = 4096
	bytesPerPart  = 1 << 20
)

// revisionsPerResponse is the most revisions that etcd replays in one response.
const revisionsPerResponse = 1000

// splitter turns a stream's responses and fragments into parts of whole revisions.
type splitter struct {
	// events start the next part. A fragment may end in the middle of a revision.
	events []*mvccpb.Event
	bytes  int
	// seen counts the events in all fragments of the present response.
	seen int
}

// split yields the parts that a response or fragment completes, and lets go of each.
// If the response proves progress beyond its events, a last part reports that.
func (s *splitter) split(response *pb.WatchResponse) iter.Seq[*pb.WatchResponse] {
	return func(yield func(*pb.WatchResponse) bool) {
		if len(response.Events) == 0 {
			yield(response)
			return
		}
		for i, event := range response.Events {
			if s.isFull() && event.Kv.ModRevision != s.lastRevision() && !yield(s.takePart(response)) {
				return
			}
			s.events, s.bytes = append(s.events, event), s.bytes+len(event.Kv.Key)+len(event.Kv.Value)
			response.Events[i] = nil
		}
		if s.seen += len(response.Events); response.Fragment {
			return
		}
		// Unless etcd has cut a response short, it holds every event up to the revision in its header.
		provesProgress := s.seen < revisionsPerResponse && s.lastRevision() < response.Header.GetRevision()
		s.seen = 0
		if yield(s.takePart(response)) && provesProgress {
			yield(&pb.WatchResponse{Header: response.Header, WatchId: response.WatchId})
		}
	}
}

func (s *splitter) isFull() bool { return len(s.events) >= eventsPerPart || s.bytes >= bytesPerPart }

func (s *splitter) lastRevision() int64 { return s.events[len(s.events)-1].Kv.ModRevision }

func (s *splitter) takePart(of *pb.WatchResponse) *pb.WatchResponse {
	part := &pb.WatchResponse{Header: of.Header, WatchId: of.WatchId, Events: s.events}
	s.events, s.bytes = nil, 0
	return part
}
