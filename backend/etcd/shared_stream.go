package etcd

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
)

const (
	// sharingPause is how long watches open streams of their own after meeting an old server.
	sharingPause = time.Minute
	// A progress report wakes progressGroup readers at a time, progressGap apart, so that
	// thousands of them do not get in the way of an event. All are woken within a pulse.
	progressGroup = 64
	progressGap   = 10 * time.Millisecond
)

// sharing holds the shared stream that new watches join.
type sharing struct {
	mu      sync.Mutex // guards current, and is taken before a stream's mutex
	current *sharedStream

	pausedAt atomic.Pointer[time.Time]
}

func (s *sharing) isPaused() bool {
	since := s.pausedAt.Load()
	return since != nil && time.Since(*since) < sharingPause
}

// addSharedWatcher asks for a watcher on the current stream, or on a new one. It does not wait.
func (s *Store) addSharedWatcher(keys backend.Range) *sharedWatcher {
	s.sharing.mu.Lock()
	defer s.sharing.mu.Unlock()
	if s.sharing.current != nil {
		if watcher := s.sharing.current.add(keys); watcher != nil {
			return watcher
		}
	}
	stream := &sharedStream{
		store: s, stopped: make(chan struct{}), hasRequests: make(chan struct{}, 1), watchers: map[int64]*sharedWatcher{},
	}
	stream.life, stream.end = context.WithCancelCause(s.life)
	s.sharing.current = stream
	watcher := stream.add(keys)
	go stream.run()
	return watcher
}

// sharedStream serves many watches from one gRPC stream, so that an idle watch costs
// only its caller's goroutine. It never waits for a reader: a watcher whose buffer is
// full is taken off it. The stream ends when its last watcher is gone.
//
// It carries no watch from the past, because etcd reports no progress on a stream while
// any of its watchers is behind.
type sharedStream struct {
	store *Store
	life  context.Context
	end   context.CancelCauseFunc
	// stopped is closed when the stream's goroutines have returned.
	stopped     chan struct{}
	hasRequests chan struct{}

	mu       sync.Mutex // guards the rest
	watchers map[int64]*sharedWatcher
	lastID   int64
	// retired says that the stream takes no more watchers.
	retired bool
	// requests have yet to be sent. Sending can block, so one goroutine does it for all.
	requests []func(watchStream)
	// unconfirmed holds the ids of new watchers in the order that etcd will answer.
	// A refusal does not name its watcher.
	unconfirmed []int64
	// revision is the highest that etcd has named on the stream.
	revision int64
}

// run serves the stream until it ends, and then tells the watchers why.
func (s *sharedStream) run() {
	defer close(s.stopped)
	var workers sync.WaitGroup
	defer workers.Wait()
	stream, err := s.open()
	if err == nil {
		workers.Go(func() { s.send(stream) })
		workers.Go(func() { s.end(s.supervise()) })
		err = s.receive(stream)
	}
	s.end(err)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	for _, watcher := range s.watchers {
		s.removeLocked(watcher, context.Cause(s.life))
	}
}

// open starts the stream, provided that it leads to a member whose progress reports can
// be trusted. Such a member refuses a marker; see [progress].
func (s *sharedStream) open() (watchStream, error) {
	stream, err := s.store.openStream(s.life)
	if err != nil {
		return stream, s.translate(err)
	}
	stream.create(watcherID, backend.Range{}, markerRevision)
	answer, err := stream.receive()
	if err != nil {
		return stream, s.translate(err)
	}
	if answer.CancelReason != rpctypes.ErrCompacted.Error() || isFromProxy(answer) {
		s.store.sharing.pausedAt.Store(new(time.Now()))
		return stream, errNeedsOwnStream
	}
	return stream, nil
}

func (s *sharedStream) translate(err error) error {
	if isTooLarge(err) {
		return errNeedsOwnStream // for every watcher, since gRPC does not say whose response it was
	}
	return s.store.translate(s.life, err)
}

// send passes on the watchers' requests, and asks for progress at each pulse.
func (s *sharedStream) send(stream watchStream) {
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	for {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
			stream.requestProgress()
		case <-s.hasRequests:
			s.mu.Lock()
			requests := s.requests
			s.requests = nil
			s.mu.Unlock()
			for _, request := range requests {
				request(stream)
			}
		}
	}
}

func (s *sharedStream) receive(stream watchStream) error {
	var parts splitter
	for {
		response, err := stream.receive()
		if err != nil {
			return s.translate(err)
		}
		for part := range parts.split(response) {
			s.dispatch(part)
		}
	}
}

// dispatch gives a response to the watchers that it concerns.
func (s *sharedStream) dispatch(response *pb.WatchResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision = max(s.revision, response.Header.GetRevision())
	switch watcher := s.watchers[response.WatchId]; {
	case response.Created:
		s.confirmLocked(response)
	case response.WatchId == clientv3.InvalidWatchID:
		s.reportProgressLocked(response)
	case watcher == nil: // it has left
	case response.Canceled:
		s.removeLocked(watcher, cancellation(response))
	case len(response.Events) == 0: // the splitter's own report, which only an old server needs
	case watcher.bytes >= bufferBytes:
		s.removeLocked(watcher, errNeedsOwnStream)
	default:
		watcher.reached, watcher.hadEvents = response.Events[len(response.Events)-1].Kv.ModRevision, true
		watcher.addLocked(response)
	}
}

// confirmLocked takes etcd's answer to the oldest request for a watcher.
func (s *sharedStream) confirmLocked(response *pb.WatchResponse) {
	if len(s.unconfirmed) == 0 {
		s.end(fmt.Errorf("%w: etcd confirmed a watcher that was not asked for", backend.ErrUnavailable))
		return
	}
	watcher := s.watchers[s.unconfirmed[0]]
	s.unconfirmed = s.unconfirmed[1:]
	// The stream's token may have expired. That does not affect the watchers that it has.
	s.retired = s.retired || response.Canceled
	switch {
	case watcher == nil:
	case response.Canceled:
		s.removeLocked(watcher, errWatcherRefused)
	default:
		watcher.created, watcher.reached = true, response.Header.GetRevision()
		watcher.addLocked(response)
	}
}

// reportProgressLocked wakes only the readers that the report takes further.
func (s *sharedStream) reportProgressLocked(report *pb.WatchResponse) {
	woken := 0
	for _, watcher := range s.watchers {
		if revision := report.Header.GetRevision(); watcher.created && watcher.reached < revision {
			watcher.reached, watcher.progress = revision, report
			watcher.progressDue.Reset(time.Duration(woken/progressGroup) * progressGap % (pulse - progressGap))
			woken++
		}
	}
}

// add asks etcd for a watcher on this stream. It returns nil if the stream is retired.
func (s *sharedStream) add(keys backend.Range) *sharedWatcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		return nil
	}
	s.lastID++
	watcher := &sharedWatcher{
		stream: s, id: s.lastID, keys: keys, changed: make(chan struct{}, 1), progressDue: time.NewTimer(math.MaxInt64),
	}
	s.watchers[watcher.id], s.unconfirmed = watcher, append(s.unconfirmed, watcher.id)
	s.requestLocked(func(stream watchStream) { stream.create(watcher.id, keys, 0) })
	return watcher
}

func (s *sharedStream) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
}

// remove takes a watcher off the stream, unless that has been done. Its reader gets
// what is in its buffer, and then the reason.
func (s *sharedStream) remove(watcher *sharedWatcher, reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeLocked(watcher, reason)
}

func (s *sharedStream) removeLocked(watcher *sharedWatcher, reason error) {
	if watcher.err != nil {
		return
	}
	watcher.err = reason
	notify(watcher.changed)
	delete(s.watchers, watcher.id)
	s.requestLocked(func(stream watchStream) { stream.cancel(watcher.id) })
	if len(s.watchers) == 0 {
		s.retired = true
		s.end(nil)
	}
}

func (s *sharedStream) requestLocked(request func(watchStream)) {
	s.requests = append(s.requests, request)
	notify(s.hasRequests)
}
