package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

const (
	// maxFired is the most timers that the alarm deletes in one revision.
	maxFired = 1000
	// lookahead reaches past the next sweep.
	lookahead = sweepEvery + time.Second
)

// lead keeps time until ctx ends. It also claims the tasks, unless that is left to
// [session.share].
func (s *session) lead(ctx context.Context) {
	keys := s.ledger.Keys
	timers := s.newWindow(keys.Timer, 2*lookahead)
	var fired offers
	if !s.Spread {
		all := s.newWindow(keys.Due, lookahead)
		all.armed = timers.has
		fired = offers{all}
	}

	reload := func() {
		timers.reload()
		fired.reload()
		s.reclaims.raise() // a restore brings back claims whose attempts have ended
	}
	route := func(entry backend.Entry) {
		timers.track(entry)
		// The alarm, the end of the lease and a cancel all look alike here. The
		// window holds an early offer until it is due, and the claim's guard
		// refuses a false one.
		if slot, _ := keys.Timer.Slot(entry.Key); !entry.Exists() {
			fired.add(slot)
		}
	}

	var roles sync.WaitGroup
	roles.Go(func() { s.follow(ctx, keys.Timer.Range(), reload, route) })
	roles.Go(func() { s.alarm(ctx, timers) })
	roles.Go(func() { s.keepSchedules(ctx) })
	roles.Go(func() { s.keepDeadlines(ctx) })
	roles.Go(func() { s.ledger.Trim(ctx) })
	if !s.Spread {
		s.dispatch(ctx, fired)
	}
	roles.Wait()
}

// alarm deletes each timer when it is due, without waiting for its lease.
func (s *session) alarm(ctx context.Context, timers *window) {
	var pause retry.Pause
	for due := timers.take(ctx, maxFired); due != nil; due = timers.take(ctx, maxFired) {
		if err := s.ledger.Fire(ctx, due[0], due[len(due)-1]); err != nil {
			s.warn(ctx, "cannot fire timers", err)
			timers.reload()
			pause.Wait(ctx)
			continue
		}
		pause = retry.Pause{}
	}
}
