package etcd

import (
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/delayq/delayq/backend"
)

// markerRevision is below the compacted revision of any store, which starts at -1.
const markerRevision = -2

// progress learns how far a watch has come when it has no events to show for it.
//
// A recent server answers a progress request only when it has sent all events.
// Before 3.4.31 and 3.5.13 the answer can overtake them, so such a server is
// never asked. It is sent markers instead: watchers on the same stream from a
// revision that counts as compacted. The server cancels a marker as it begins a
// catch-up pass, and the notice waits in the same queue as events do. Between
// the notices of two markers in a row lies a whole pass. If no event came from
// the making of the first to the notice of the second, then none is owed up to
// the revision at which the first was made.
//
// Only servers that are newer than those versions refuse a negative revision,
// so the first marker also tells which kind is at the other end.
type progress struct {
	stream watchStream
	keys   backend.Range

	// recent says that the server has refused a marker.
	recent bool
	// marker is the id of the latest marker; pending, that its notice is to come.
	marker  int64
	pending bool
	// made is the revision at which the latest marker was made, and claim that of
	// the one before, if this one is to confirm it. An event resets both to zero.
	made, claim int64
}

// ask starts an inquiry, unless one is under way.
func (p *progress) ask() {
	switch {
	case p.recent:
		p.stream.requestProgress()
	case !p.pending:
		p.marker, p.pending = max(p.marker, watcherID)+1, true
		p.stream.create(p.marker, p.keys, markerRevision)
	}
}

// sawEvents voids the inquiry under way: more events may be waiting.
func (p *progress) sawEvents() { p.made, p.claim = 0, 0 }

// hear takes a response that is not the watcher's own. It returns a revision up
// to which every event has arrived, or zero.
func (p *progress) hear(response *pb.WatchResponse) (int64, error) {
	switch {
	case response.Created && response.Canceled:
		if response.CancelReason != rpctypes.ErrCompacted.Error() {
			// Most likely the stream's token has expired; a new watch gets another.
			return 0, fmt.Errorf("%w: etcd refused a watcher: %s", backend.ErrUnavailable, response.CancelReason)
		}
		p.recent = true
	case p.recent:
		return response.Header.GetRevision(), nil
	case response.WatchId != p.marker:
	case response.Created:
		p.made = response.Header.GetRevision()
	case response.CompactRevision != 0 && p.pending:
		return p.noticed(), nil
	}
	return 0, nil
}

func (p *progress) noticed() (reached int64) {
	p.stream.cancel(p.marker) // frees the server's record of it
	p.pending = false
	if p.claim != 0 {
		reached, p.claim = p.claim, 0
	} else if p.made != 0 {
		p.claim = p.made
		p.ask()
	}
	return reached
}
