package ledger_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

func dropped(err error) fault { return func(func()) error { return err } }

func applied(err error) fault {
	return func(apply func()) error {
		apply()
		return err
	}
}

// step is something that happens to task "x" or to the store.
type step func(*fixture)

func put(f *fixture)     { f.put("x") }
func run(f *fixture)     { f.run("x") }
func move(f *fixture)    { f.apply("x", state.Reschedule(1)) }
func blind(f *fixture)   { f.store.getErr = backend.ErrUnavailable }
func compact(f *fixture) { f.put("bystander"); f.compact() }
func outage(f *fixture) {
	f.store.faults = slices.Repeat([]fault{dropped(backend.ErrUnavailable)}, 100)
}

func (f *fixture) take(steps []step) {
	for _, step := range steps {
		step(f)
	}
}

// update writes to "x" as a caller does, within a budget.
func (f *fixture) update(guess state.Task, transition state.Transition) (state.Task, error) {
	ctx, cancel := context.WithTimeout(f.Context(), 15*time.Second)
	defer cancel()
	guess.ID = "x"
	return f.ledger.Update(ctx, guess, transition)
}

func (f *fixture) wantError(err, want error) {
	if f.Helper(); !errors.Is(err, want) || errors.Is(err, backend.ErrOutcomeUnknown) != errors.Is(want, backend.ErrOutcomeUnknown) {
		f.Errorf("got error %v, want %v", err, want)
	}
}

// mishap is a write whose first commit fails, and what the caller should hear.
type mishap struct {
	before    []step
	applied   bool
	answer    error
	meanwhile []step // between the commit and its answer
	want      error
}

// suffer checks that the write is applied at most once, and reported truly.
func (f *fixture) suffer(m mishap, guess state.Task, transition state.Transition) {
	var written, settled int64
	f.store.faults = []fault{func(apply func()) error {
		if m.applied {
			apply()
			written = f.read("x").Revision
		}
		f.take(m.meanwhile)
		settled = f.read("x").Revision
		return m.answer
	}}
	task, err := f.update(guess, transition)
	f.wantError(err, m.want)
	stored := f.read("x").Revision
	if wroteAgain := stored != settled; wroteAgain != (!m.applied && m.want == nil) {
		f.Errorf("the record went from revision %d to %d after the fault", settled, stored)
	}
	if !m.applied {
		written = stored
	}
	if err == nil && task.Revision != written {
		f.Errorf("reported revision %d, want %d", task.Revision, written)
	}
}

func TestEnqueueThroughFaults(t *testing.T) {
	unknown, full := backend.ErrOutcomeUnknown, backend.ErrFull
	for name, m := range map[string]mishap{
		"lost request":                {answer: unknown},
		"lost request, beaten to it":  {answer: unknown, meanwhile: []step{put, move}, want: state.ErrDuplicate},
		"lost request, old duplicate": {before: []step{put, compact}, answer: unknown, want: state.ErrDuplicate},
		"lost request, outage":        {answer: unknown, meanwhile: []step{outage}, want: unknown},
		"lost reply":                  {applied: true, answer: unknown},
		"lost reply, run":             {applied: true, answer: unknown, meanwhile: []step{run}},
		"lost reply, run, compacted":  {applied: true, answer: unknown, meanwhile: []step{move, run, compact}},
		"lost reply, replaced":        {applied: true, answer: unknown, meanwhile: []step{move, put, run}},
		"lost reply, proof compacted": {applied: true, answer: unknown, meanwhile: []step{put, compact}, want: unknown},
		"lost reply, cannot read":     {applied: true, answer: unknown, meanwhile: []step{blind}, want: unknown},
		"never sent":                  {answer: backend.ErrUnavailable, meanwhile: []step{outage}, want: backend.ErrUnavailable},
		"denied":                      {answer: backend.ErrDenied, want: backend.ErrDenied},
		"full":                        {answer: full, want: full},
		"full, yet applied":           {applied: true, answer: full},
		"full, cannot read":           {answer: full, meanwhile: []step{blind}, want: unknown},
	} {
		inBubble(t, name, func(f *fixture) {
			f.take(m.before)
			f.suffer(m, state.Task{}, enqueue("mine", state.RefuseUnfinished))
		})
	}
}

func TestChangeThroughFaults(t *testing.T) {
	unknown := backend.ErrOutcomeUnknown
	for name, m := range map[string]mishap{
		"lost request":                {answer: unknown},
		"lost request, moved":         {answer: unknown, meanwhile: []step{move}},
		"lost reply":                  {applied: true, answer: unknown},
		"lost reply, run":             {applied: true, answer: unknown, meanwhile: []step{move, run}},
		"lost reply, replaced":        {applied: true, answer: unknown, meanwhile: []step{put, move}},
		"lost reply, proof compacted": {applied: true, answer: unknown, meanwhile: []step{put, compact}, want: unknown},
		"full, yet applied":           {applied: true, answer: backend.ErrFull},
	} {
		inBubble(t, "reschedule, "+name, func(f *fixture) { f.suffer(m, *f.put("x"), state.Reschedule(2)) })
		inBubble(t, "replace, "+name, func(f *fixture) { f.suffer(m, *f.put("x"), enqueue("mine", state.Replace)) })
	}
}

func TestUpdate(t *testing.T) {
	inBubble(t, "a delayed commit changes nothing", func(f *fixture) {
		var late func()
		f.store.faults = []fault{func(apply func()) error {
			late = apply
			return backend.ErrOutcomeUnknown
		}}
		_, err := f.update(state.Task{}, enqueue("mine", state.Replace))
		f.check(err)
		f.run("x")
		if late(); f.read("x").Event != layout.Done {
			f.Error("the finished task was enqueued again")
		}
	})
	inBubble(t, "full after a commit that may yet land", func(f *fixture) {
		f.store.faults = []fault{dropped(backend.ErrOutcomeUnknown), dropped(backend.ErrFull)}
		_, err := f.update(state.Task{}, enqueue("mine", state.Replace))
		f.wantError(err, backend.ErrOutcomeUnknown)
	})
	inBubble(t, "a refused grant leaves no doubt", func(f *fixture) {
		f.store.grantErr, f.store.getErr = backend.ErrFull, backend.ErrUnavailable
		_, err := f.update(state.Task{}, enqueue("mine", state.Replace))
		f.wantError(err, backend.ErrFull)
	})
	inBubble(t, "a claim since the read stops a cancel", func(f *fixture) {
		guess := f.put("x")
		f.claim("x")
		_, err := f.update(*guess, state.Cancel)
		f.wantError(err, state.ErrRunning)
	})
	inBubble(t, "a lost lease is replaced", func(f *fixture) {
		for range 2 {
			task, err := f.update(state.Task{}, enqueue("mine", state.RefuseAny))
			f.check(err)
			f.revokeLeaseOf(f.ledger.Keys.Timer.At(task.IndexEntry()))
			_, err = f.update(task, state.Cancel)
			f.check(err)
			f.revokeLeaseOf(f.ledger.Keys.Task.Key("x"))
		}
	})
}

func (f *fixture) revokeLeaseOf(key string) {
	entries, _, err := f.store.Get(f.Context(), backend.Ref{Key: key})
	if err != nil || entries[0].Lease == 0 {
		f.Fatalf("%s is on no lease: %v", key, err)
	}
	f.check(f.store.Revoke(f.Context(), entries[0].Lease))
}
