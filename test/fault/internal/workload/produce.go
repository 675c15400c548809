package workload

import (
	"cmp"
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
	// dueStep is what most due times are a multiple of, so that tasks fall due together, and are changed together.
	dueStep = maxDelay / 10
	// burst is how many tasks are enqueued at once, so that they share commits.
	burst = 4
	// maxCalls bounds the calls that pile up while the store is down.
	maxCalls = 2000
)

// Produce enqueues tasks at a rate until ctx ends. It goes back to a third of
// them at about their due time, to race the claim with a change or two. It waits
// for the end of some. If the profile has groups, it also changes their rules.
func (a Actor) Produce(ctx context.Context, perSecond float64, load *Load) error {
	q, err := a.open()
	if err != nil {
		return err
	}
	defer q.Close()
	var waits sync.WaitGroup
	defer waits.Wait()
	var calls errgroup.Group
	calls.SetLimit(maxCalls)
	bursts := make(chan groupBurst)
	if a.Profile.Groups > 0 {
		calls.Go(func() error {
			a.changeRules(ctx, q, bursts)
			return nil
		})
	}
	ticker := time.NewTicker(time.Duration(burst / perSecond * float64(time.Second)))
	defer ticker.Stop()
	for n := uint64(0); ; {
		select {
		case <-ctx.Done():
			return calls.Wait()
		case <-ticker.C:
		}
		plan := a.planBurst(n)
		if plan.group != "" {
			select {
			case bursts <- plan:
			default: // the rules are being changed for an earlier one
			}
		}
		for range burst {
			n++
			t := producedTask{Actor: a, groupBurst: plan, q: q, load: load, id: fmt.Sprint(a.Name, "/", n), dice: a.dice(n), large: n%smallEvery != 0}
			if n%waitedEvery == 0 {
				t.waits = &waits
			}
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
	groupBurst
	q    *delayqueue.Queue
	load *Load
	id   string
	dice *rand.Rand
	// large says that its payloads get the profile's padding.
	large bool
	// waits is nil unless each of its enqueues is followed by a wait.
	waits *sync.WaitGroup
}

func (t producedTask) run(ctx context.Context) {
	due := t.now().Add(upTo(t.dice, maxDelay))
	if t.dice.IntN(3) > 0 {
		due = cmp.Or(t.due, due.Truncate(dueStep))
	}
	first := delayqueue.Request{At: due, Group: t.group, Priority: t.anyPriority()}
	if t.dice.IntN(longEvery) == 0 {
		first.Kind = longKind
	}
	if t.enqueue(ctx, "first", first) != nil || t.dice.IntN(3) > 0 {
		return
	}
	later, cancel := due.Add(time.Second), t.q.Cancel
	second := t.replacement(due, later)
	second.Kind = first.Kind
	if t.dice.IntN(3) == 0 {
		t.log(history.Entry{Call: &history.Call{ID: t.id, Event: "aborted", Answer: history.Unknown}})
		cancel = t.q.Abort
	}
	changes := []func(){
		func() { t.record(history.Call{Event: "cancelled"}, cancel(ctx, t.id)) },
		func() { _ = t.enqueue(ctx, "second", second) },
		func() {
			t.log(history.Entry{Call: &history.Call{ID: t.id, Event: "rescheduled", For: later, Answer: history.Unknown}})
			_, err := t.q.Reschedule(ctx, t.id, later)
			t.record(history.Call{Event: "rescheduled", For: later}, err)
		},
	}
	offsets := []time.Duration{-time.Second, -5 * time.Millisecond, 0, 5 * time.Millisecond, 20 * time.Millisecond}
	if first.Kind == longKind { // so that the changes race its checkpoints
		offsets = []time.Duration{15 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond}
	}
	if !sleep(ctx, due.Sub(t.now())+offsets[t.dice.IntN(len(offsets))]) {
		return
	}
	var racing sync.WaitGroup
	for _, i := range t.dice.Perm(len(changes))[:1+t.dice.IntN(2)] {
		racing.Go(func() { t.load.run(changes[i]) })
	}
	racing.Wait()
}

func (t producedTask) anyPriority() int {
	if t.Profile.Groups == 0 {
		return 0
	}
	return []int{0, 0, 0, 0, -100, 5, 100}[t.dice.IntN(7)]
}

// replacement returns a request for a later time, or one for another group at the same time.
// That one keeps the task's key in due/.
func (t producedTask) replacement(due, later time.Time) delayqueue.Request {
	request := delayqueue.Request{At: later, Group: t.group, Priority: t.anyPriority(), IfExists: delayqueue.Replace}
	if t.Profile.Groups > 0 && t.dice.IntN(2) == 0 {
		request.At, request.Group = due, []string{"", t.Profile.anyGroup(t.dice)}[min(1, t.dice.IntN(4))]
	}
	return request
}

func (t producedTask) enqueue(ctx context.Context, version string, request delayqueue.Request) error {
	label := t.id + " " + version
	request.ID, request.Payload, request.MaxAttempts = t.id, t.Profile.payload(label, t.large), 5
	_, err := t.q.Enqueue(ctx, request)
	t.record(history.Call{Event: "enqueued", Payload: label, For: request.At}, err)
	if err == nil && t.waits != nil {
		t.waits.Go(func() { t.load.wait(func() { t.wait(ctx, label) }) })
	}
	return err
}

func (t producedTask) record(call history.Call, err error) {
	call.ID, call.Full = t.id, errors.Is(err, delayqueue.ErrFull)
	call.Answer, call.Error = answerOf(err)
	t.log(history.Entry{Call: &call})
}

// answerOf returns what the error of a write tells its caller, and the error's text.
func answerOf(err error) (history.Answer, string) {
	switch {
	case err == nil:
		return history.Accepted, ""
	case errors.Is(err, delayqueue.ErrOutcomeUnknown):
		return history.Unknown, err.Error()
	default:
		return history.Refused, err.Error()
	}
}
