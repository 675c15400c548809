package etcd

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// slowCall is how long a call runs before the monitor looks for the reason.
	slowCall = 300 * time.Millisecond
	// pollGap is the time between polls, which gRPC sends to each member in turn.
	pollGap = 50 * time.Millisecond
	// pollTimeout is how long a member may take to answer a poll.
	pollTimeout = time.Second
	// silenceMemory is how long a member counts as silent after a poll that it did not answer.
	silenceMemory = 3 * time.Second
)

// These errors are transient, so a request that is safe to repeat is repeated.
// They do not say that the request had no effect.
var (
	errNewLeader    = status.Error(codes.Unavailable, "etcd elected a new leader while the request was waiting")
	errSilentMember = status.Error(codes.Unavailable, "an etcd member has stopped answering")
)

// monitor interrupts calls that would otherwise wait until their time is up:
//
//   - A member forwards a write to the leader once. If that leader is dead, the write is
//     lost, and the member goes on waiting for it after the election.
//   - A member that is frozen or cut off keeps its connection until the keepalive fails.
//     Such a member is silent: it does not answer a poll, while another member does.
//
// The monitor polls only while a call is slow or a member is silent. It never
// interrupts a call to a cluster of one member.
type monitor struct {
	life    context.Context
	cluster pb.ClusterClient
	poller  sync.WaitGroup
	// term is the raft term in the latest answer. It rises once a new leader has
	// committed an entry, and can fall after a restore.
	term atomic.Uint64
	// hasOneMember says that the last poll to be answered listed only one.
	hasOneMember atomic.Bool

	mu      sync.Mutex // guards the rest
	polling bool
	slow    map[*request]struct{}
	streams map[*request]struct{}
	// answered holds when the last poll that each member answered was sent, by address.
	answered map[string]time.Time
	// silent holds when each silent member last failed a poll, by address.
	silent map[string]time.Time
}

func newMonitor(life context.Context, conn grpc.ClientConnInterface) *monitor {
	return &monitor{
		life: life, cluster: pb.NewClusterClient(conn),
		slow: map[*request]struct{}{}, streams: map[*request]struct{}{},
		answered: map[string]time.Time{}, silent: map[string]time.Time{},
	}
}

// wait returns when the monitor has stopped polling. Its life must have ended.
func (m *monitor) wait() {
	m.mu.Lock() // so that a poller that is just starting has joined the wait group
	m.polling = false
	m.mu.Unlock()
	m.poller.Wait()
}

// noteTerm takes the header of any answer.
func (m *monitor) noteTerm(header *pb.ResponseHeader) {
	if term := header.GetRaftTerm(); term != 0 {
		m.term.Store(term)
	}
}

// trackCall lets the monitor interrupt a call once it is slow. Call finish when it returns.
func (m *monitor) trackCall(r *request) (finish func()) {
	r.term = m.term.Load()
	finished := false
	timer := time.AfterFunc(slowCall, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if finished {
			return
		}
		m.slow[r] = struct{}{}
		m.startPollingLocked()
	})
	return func() {
		if !timer.Stop() {
			m.mu.Lock()
			defer m.mu.Unlock()
			finished = true
			delete(m.slow, r)
		}
	}
}

// trackStream lets the monitor interrupt a stream whose member is silent, until ctx ends.
func (m *monitor) trackStream(ctx context.Context, r *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.streams[r] = struct{}{}
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.streams, r)
	})
}

func (m *monitor) isSilent(member net.Addr) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.silent) > 0 && !m.silent[member.String()].IsZero()
}

func (m *monitor) startPollingLocked() {
	if !m.polling && m.life.Err() == nil {
		m.polling = true
		m.poller.Go(m.pollWhileNeeded)
	}
}

// pollWhileNeeded does not wait for one poll before the next, since any of them may hang.
func (m *monitor) pollWhileNeeded() {
	for m.needsPoll() {
		m.poller.Go(m.poll)
		gap := pollGap
		if m.hasOneMember.Load() {
			gap = pollTimeout // it is only busy, so add little to its load
		}
		select {
		case <-time.After(gap):
		case <-m.life.Done():
			return
		}
	}
}

func (m *monitor) needsPoll() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for member, since := range m.silent {
		if time.Since(since) > silenceMemory { // gRPC has dropped its connection
			delete(m.silent, member)
		}
	}
	m.polling = len(m.slow)+len(m.silent) > 0
	return m.polling
}

// poll asks for the list of members, which a member gives from memory, to any login.
func (m *monitor) poll() {
	ctx, cancel := context.WithTimeout(m.life, pollTimeout)
	defer cancel()
	sent, r := time.Now(), new(request) // with no redirects, it also goes to silent members
	reply, err := m.cluster.MemberList(ctx, &pb.MemberListRequest{}, grpc.PerRPCCredentials(r))
	if err == nil {
		m.hasOneMember.Store(len(reply.Members) == 1)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	switch member := r.member(); {
	case err == nil && len(reply.Members) > 1:
		if sent.After(m.answered[member]) { // polls can overtake each other
			m.answered[member] = sent
		}
		delete(m.silent, member)
		m.interruptOlderLocked(reply.Header.GetRaftTerm())
	case err != nil && contextError(ctx) != nil && m.onlyOthersAnswerLocked(member, sent):
		m.silent[member] = time.Now()
		m.interruptMemberLocked(member)
		m.startPollingLocked()
	}
}

// onlyOthersAnswerLocked looks at the polls that were sent after a time. It reports whether another
// member answered one, and this member none. If no member answers, the fault may be in this process.
func (m *monitor) onlyOthersAnswerLocked(member string, since time.Time) bool {
	if member == "" || m.answered[member].After(since) {
		return false
	}
	for _, sent := range m.answered {
		if sent.After(since) {
			return true
		}
	}
	return false
}

// interruptOlderLocked interrupts the slow calls that began before a term.
func (m *monitor) interruptOlderLocked(term uint64) {
	if term > m.term.Load() { // a lower one is from a member that lags
		m.term.Store(term)
	}
	for r := range m.slow {
		if 0 < r.term && r.term < term {
			r.interrupt(errNewLeader)
		}
	}
}

func (m *monitor) interruptMemberLocked(member string) {
	for _, requests := range []map[*request]struct{}{m.slow, m.streams} {
		for r := range requests {
			if r.member() == member {
				r.interrupt(errSilentMember)
			}
		}
	}
}
