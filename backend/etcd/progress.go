package etcd

import (
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/delayq/delayq/backend"
)

// markerRevision is below the compacted revision of any store, which starts at -1.
const markerRevision = -2

// How many markers in a row must be noticed, with no event between them.
const (
	// A watcher that has caught up is sent each event as it is written. The markers
	// only show that the stream's queue is empty.
	markersIfCaughtUp = 2
	// If every pass is partial, each marker must beat the watcher and all earlier
	// markers, or one of those is noticed again. The chance is about 1 in 12!, or 479 million.
	markersIfBehind = 12
	// Each marker must beat the watcher alone. The chance is at most 1 in 2^31.
	markersIfPassesArePartial = 32
)

// progress learns how far a watch has come when it has no events to show for it.
//
// From 3.4.38, 3.5.24 and 3.6.6 on, the server is simply asked. It answers only
// when it has sent all events. These versions are known by their refusal of the
// first marker.
//
// An older server's answer may overtake the events, so it is never asked. Nor can a
// read show that no event is owed: it misses a key that was made and deleted. Such
// a server is sent markers: watchers on the same stream, from a revision that counts
// as compacted. The server serves watchers that are behind in passes. When a pass
// takes a marker it sends a notice, through the same queue as events.
//
// A pass normally takes all watchers that are behind. So if two markers in a row are
// noticed and no event comes, none is owed up to the revision at which the first was
// made. But if over 512 are behind, a pass is partial: it takes 512 at random, and
// may leave out the watcher. It also keeps its markers, which later passes notice
// again. So a watcher that may be behind waits for more markers, until there is no
// practical chance that all of them were taken before it.
type progress struct {
	stream watchStream
	keys   backend.Range

	age serverAge
	// reported is the latest progress that a response of the watcher's own has proved.
	reported int64
	// caughtUp says that no event has come since the last inquiry succeeded.
	caughtUp bool
	// marker is the id of the latest marker. Those up to cancelled have been cancelled.
	marker, cancelled int64
	// inquiry is nil unless one is under way.
	inquiry *inquiry
}

// serverAge says how a server is asked for progress.
type serverAge int

const (
	ageUnknown serverAge = iota
	ageOld
	ageRecent
)

// inquiry is one row of markers.
type inquiry struct {
	// first is the id of the first marker, and revision the store's when that was made.
	first, revision int64
	// partialPasses says that a marker was noticed twice.
	partialPasses bool
}

func newProgress(stream watchStream, keys backend.Range) progress {
	return progress{stream: stream, keys: keys, marker: watcherID, cancelled: watcherID}
}

// ask starts an inquiry, unless one is under way.
func (p *progress) ask() {
	switch {
	case p.age == ageRecent:
		p.stream.requestProgress()
	case p.inquiry == nil:
		p.cancelMarkers()
		p.addMarker()
		p.inquiry = &inquiry{first: p.marker}
	}
}

// sawEvents gives up the inquiry under way: more events may be waiting. If they
// filled the stream's queue, the watcher is behind again.
func (p *progress) sawEvents() { p.caughtUp, p.inquiry = false, nil }

// sawReport takes a revision from [splitter.split], and returns it if it can be
// trusted yet. It rests on revisionsPerResponse, which only old versions are sure to keep.
func (p *progress) sawReport(revision int64) int64 {
	if p.reported = revision; p.age != ageOld {
		return 0
	}
	return revision
}

// handle takes a response that is not the watcher's own. It returns a revision up
// to which every event has arrived, or zero.
func (p *progress) handle(response *pb.WatchResponse) (int64, error) {
	switch {
	case response.Created && response.Canceled:
		if response.CancelReason != rpctypes.ErrCompacted.Error() {
			// Most likely the stream's token has expired; a new watch gets another.
			return 0, fmt.Errorf("%w: etcd refused a watcher: %s", backend.ErrUnavailable, response.CancelReason)
		}
		p.age, p.inquiry = ageRecent, nil
	case p.age == ageRecent:
		return response.Header.GetRevision(), nil
	case response.Created:
		p.age = ageOld
		if p.inquiry != nil && response.WatchId == p.inquiry.first {
			p.inquiry.revision = response.Header.GetRevision()
		}
		return p.reported, nil
	case response.CompactRevision == 0 || p.inquiry == nil || response.WatchId < p.inquiry.first:
		// This is no notice, or it belongs to an earlier inquiry.
	case response.WatchId == p.marker:
		return p.noticed(), nil
	default:
		p.inquiry.partialPasses = true
	}
	return 0, nil
}

// noticed takes the notice of the latest marker, and goes on or ends the inquiry.
func (p *progress) noticed() (reached int64) {
	if p.marker-p.inquiry.first+1 >= p.markersNeeded() {
		p.cancelMarkers()
		reached, p.inquiry, p.caughtUp = p.inquiry.revision, nil, true
		return reached
	}
	if p.inquiry.partialPasses {
		p.cancelMarkers() // they have shown that, and now only take up room in passes
	}
	p.addMarker()
	return 0
}

func (p *progress) markersNeeded() int64 {
	switch {
	case p.caughtUp:
		return markersIfCaughtUp
	case p.inquiry.partialPasses:
		return markersIfPassesArePartial
	default:
		return markersIfBehind
	}
}

func (p *progress) addMarker() {
	p.marker++
	p.stream.create(p.marker, p.keys, markerRevision)
}

// cancelMarkers frees the server's record of all markers.
func (p *progress) cancelMarkers() {
	for p.cancelled < p.marker {
		p.cancelled++
		p.stream.cancel(p.cancelled)
	}
}
