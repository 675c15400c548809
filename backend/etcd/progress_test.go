package etcd

import (
	"errors"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/delayq/delayq/backend"
)

// oldServer plays an old etcd's part in inquiries, at revision 7.
type oldServer struct {
	pb.Watch_WatchClient
	markers map[int64]bool // those that have not been cancelled
	latest  int64
}

func (s *oldServer) Send(request *pb.WatchRequest) error {
	if create := request.GetCreateRequest(); create != nil {
		s.latest, s.markers[create.WatchId] = create.WatchId, true
	}
	delete(s.markers, request.GetCancelRequest().GetWatchId())
	return nil
}

// inquire returns how many markers are noticed before the revision counts as reached.
func (s *oldServer) inquire(t *testing.T, p *progress, partialPasses bool) int {
	t.Helper()
	hear := func(response *pb.WatchResponse) bool {
		response.Header = &pb.ResponseHeader{Revision: 7}
		reached, err := p.handle(response)
		if err != nil {
			t.Fatal(err)
		}
		return reached == 7
	}
	p.ask()
	for noticed := 1; noticed < 100; noticed++ {
		hear(&pb.WatchResponse{WatchId: s.latest, Created: true})
		if partialPasses && s.markers[s.latest-1] {
			hear(&pb.WatchResponse{WatchId: s.latest - 1, CompactRevision: -1})
		}
		if hear(&pb.WatchResponse{WatchId: s.latest, CompactRevision: -1}) {
			return noticed
		}
	}
	return 0
}

func TestAWatcherThatMayBeBehindWaitsForMoreMarkers(t *testing.T) {
	server := &oldServer{markers: map[int64]bool{}}
	p := newProgress(watchStream{grpc: server}, backend.Prefix("app/"))
	for _, step := range []struct {
		name                  string
		events, partialPasses bool
		want                  int
	}{
		{name: "a new watcher", want: 12},
		{name: "one that has caught up", partialPasses: true, want: 2},
		{name: "after events", events: true, want: 12},
		{name: "with partial passes", events: true, partialPasses: true, want: 32},
	} {
		if step.events {
			p.ask()
			p.sawEvents()
		}
		if got := server.inquire(t, &p, step.partialPasses); got != step.want || len(server.markers) > 0 {
			t.Errorf("%s: took %d markers and left %v, want %d and none left", step.name, got, server.markers, step.want)
		}
	}
}

func eventsAt(header int64, revisions ...int64) *pb.WatchResponse {
	response := &pb.WatchResponse{WatchId: watcherID, Header: &pb.ResponseHeader{Revision: header}}
	for _, revision := range revisions {
		response.Events = append(response.Events, &mvccpb.Event{Kv: &mvccpb.KeyValue{ModRevision: revision}})
	}
	return response
}

func TestAnEventThatTheWatchHasPassedIsAnError(t *testing.T) {
	w := &watch{lastEvent: 1}
	for range 2 { // a repeat is harmless
		if _, err := w.newEvents(eventsAt(9, 2, 3), w.lastEvent); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := w.newEvents(eventsAt(9, 4), 5); !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("got %v for revision 4 after progress to 5, want ErrInvalid", err)
	}
}
