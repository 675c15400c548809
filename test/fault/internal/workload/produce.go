package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const (
	maxDelay = 3 * time.Second
	// burst is how many tasks are enqueued at once, so that they share commits.
	burst = 4
	// maxCalls bounds the calls that pile up while the store is down.
	maxCalls = 2000
)

// Produce enqueues tasks at a rate until ctx ends. It goes back to a third of
// them at about their due time, to race the claim with a change or two.
func (a Actor) Produce(ctx context.Context, perSecond float64, load *Load) error {
	q, err := a.open()
	if err != nil {
		return err
	}
	defer q.Close()
	var calls errgroup.Group
	calls.SetLimit(maxCalls)
	ticker := time.NewTicker(time.Duration(burst / perSecond * float64(time.Second)))
	defer ticker.Stop()
	for n := uint64(0); ; {
		select {
		case <-ctx.Done():
			return calls.Wait()
		case <-ticker.C:
		}
		for range burst {
			n++
			t := producedTask{Actor: a, q: q, load: load, id: fmt.Sprint(a.Name, "/", n), dice: a.dice(n), large: n%smallEvery != 0}
			calls.TryGo(func() error {
				load.run(func() { t.run(ctx) })
				return nil
			})
		}
	}
}

// producedTask is the calls on one ID.
type producedTask struct {
	Actor
	q    *delayqueue.Queue
	load *Load
	id   string
	dice *rand.Rand
	// large says that its payloads get the profile's padding.
	large bool
}

func (t producedTask) run(ctx context.Context) {
	due := t.now().Add(upTo(t.dice, maxDelay))
	if t.dice.IntN(3) > 0 {
		due = due.Truncate(maxDelay / 10) // so that tasks fall due together, and are changed together
	}
	if t.enqueue(ctx, "first", due, delayqueue.RefuseUnfinished) != nil || t.dice.IntN(3) > 0 {
		return
	}
	later, cancel := due.Add(time.Second), t.q.Cancel
	if t.dice.IntN(3) == 0 {
		t.log(history.Entry{Call: &history.Call{ID: t.id, Event: "aborted", Answer: history.Unknown}})
		cancel = t.q.Abort
	}
	changes := []func(){
		func() { t.record(history.Call{Event: "cancelled"}, cancel(ctx, t.id)) },
		func() { _ = t.enqueue(ctx, "second", later, delayqueue.Replace) },
		func() {
			_, err := t.q.Reschedule(ctx, t.id, later)
			t.record(history.Call{Event: "rescheduled", For: later}, err)
		},
	}
	offsets := []time.Duration{-time.Second, -5 * time.Millisecond, 0, 5 * time.Millisecond, 20 * time.Millisecond}
	if !sleep(ctx, due.Sub(t.now())+offsets[t.dice.IntN(len(offsets))]) {
		return
	}
	var racing sync.WaitGroup
	for _, i := range t.dice.Perm(len(changes))[:1+t.dice.IntN(2)] {
		racing.Go(func() { t.load.run(changes[i]) })
	}
	racing.Wait()
}

func (t producedTask) enqueue(ctx context.Context, version string, due time.Time, ifExists delayqueue.IfExists) error {
	label := t.id + " " + version
	payload := t.Profile.payload(label, t.large)
	_, err := t.q.Enqueue(ctx, delayqueue.Request{ID: t.id, Payload: payload, At: due, MaxAttempts: 5, IfExists: ifExists})
	t.record(history.Call{Event: "enqueued", Payload: label, For: due}, err)
	return err
}

func (t producedTask) record(call history.Call, err error) {
	call.ID, call.Answer = t.id, history.Accepted
	if err != nil {
		call.Answer, call.Error = history.Refused, err.Error()
		call.Full = errors.Is(err, delayqueue.ErrFull)
	}
	if errors.Is(err, delayqueue.ErrOutcomeUnknown) {
		call.Answer = history.Unknown
	}
	t.log(history.Entry{Call: &call})
}
