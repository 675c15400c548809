package consumer

import (
	"cmp"
	"context"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

const (
	// helpAfter is how overdue another worker's task must be to be claimed.
	helpAfter = 250 * time.Millisecond
	// receiverHelpsAfter takes its place for a receiver. Behind a load balancer, the
	// task's owner often has no caller.
	receiverHelpsAfter = 5 * time.Millisecond
	// helpFirstAfter is how much older than a worker's own it must be to come first.
	helpFirstAfter = 3 * time.Second
)

// share claims this session's part of the tasks until ctx ends, and overdue ones
// of other workers when it has none due or they have fallen far behind. The division
// only saves lost races: workers may disagree about it, and the claim's guards still
// let one win.
//
// It follows the Due index and not the timers, since that also shows what the
// others have claimed.
func (s *session) share(ctx context.Context) {
	index := s.ledger.Keys.Due
	own, others := s.newWindow(index, lookahead), s.newWindow(index, lookahead)
	own.wants = func(slot layout.Slot) bool { return owner(*s.workers.Load(), slot.ID()) == s.member.ID }
	others.wants = func(slot layout.Slot) bool { return s.workers.Load().Has(s.member.ID) && !own.wants(slot) }
	others.lag, others.handicap, others.changed = helpAfter, helpFirstAfter, own.changed
	if s.shift != nil {
		others.lag = receiverHelpsAfter
	}
	both := offers{own, others}

	following, markFollowing := context.WithCancel(ctx)
	defer markFollowing()
	reload := func() {
		defer markFollowing()
		both.reload()
		s.reclaims.raise()
	}
	route := func(entry backend.Entry) {
		own.track(entry)
		others.track(entry)
	}
	var roles sync.WaitGroup
	defer roles.Wait()
	roles.Go(func() { s.follow(ctx, index.Range(), reload, route) })
	roles.Go(func() {
		for {
			select {
			case <-s.regrouped:
				both.reload()
			case <-ctx.Done():
				return
			}
		}
	})
	if s.shift == nil {
		s.dispatch(ctx, both)
		return
	}
	<-following.Done() // so that the first caller's look includes a sweep
	s.shift.serve(&desk{session: s, offers: both, working: ctx})
}

// owner returns the worker that rendezvous hashing gives a task to. When one joins
// or leaves, no task moves between the others.
func owner(workers ledger.Members, id string) string {
	if len(workers) == 0 {
		return ""
	}
	score := func(m ledger.Member) uint64 { return rand.NewPCG(hashOf(m.ID), hashOf(id)).Uint64() }
	return slices.MaxFunc(workers, func(a, b ledger.Member) int { return cmp.Compare(score(a), score(b)) }).ID
}

func hashOf(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
