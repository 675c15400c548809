package delayqueue_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// conditionalAction is one method of a Conditional.
type conditionalAction struct {
	// suits is a task that the action can change, as [world.populate] names them.
	suits string
	do    func(ctx context.Context, c delayqueue.Conditional, id string) error
}

func errorOf(_ *delayqueue.Task, err error) error { return err }

var conditionalActions = map[string]conditionalAction{
	"enqueue": {"dead", func(ctx context.Context, c delayqueue.Conditional, id string) error {
		return errorOf(c.Enqueue(ctx, delayqueue.Request{ID: id, Delay: time.Hour}))
	}},
	"reschedule": {"scheduled", func(ctx context.Context, c delayqueue.Conditional, id string) error {
		return errorOf(c.Reschedule(ctx, id, time.Now().Add(time.Hour)))
	}},
	"retry":  {"dead", func(ctx context.Context, c delayqueue.Conditional, id string) error { return errorOf(c.Retry(ctx, id)) }},
	"cancel": {"ready", func(ctx context.Context, c delayqueue.Conditional, id string) error { return c.Cancel(ctx, id) }},
	"abort":  {"running", func(ctx context.Context, c delayqueue.Conditional, id string) error { return c.Abort(ctx, id) }},
	"purge":  {"dead", func(ctx context.Context, c delayqueue.Conditional, id string) error { return c.Purge(ctx, id) }},
}

// interrupted is a store that has a stand-in for the first commit that writes a key.
type interrupted struct {
	backend.Store
	key   string
	first send
	once  sync.Once
}

func (s *interrupted) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	next := func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) { return apply() }
	if slices.ContainsFunc(changes[0].Writes, func(w backend.Write) bool { return w.Key == s.key }) {
		s.once.Do(func() { next = s.first })
	}
	return next(func() ([]backend.Outcome, error) { return s.Store.Commit(ctx, changes...) })
}

// interrupting returns the queue of another process, whose first write of a task has a stand-in.
func (w *world) interrupting(id string, first send) *delayqueue.Queue {
	return w.open(&interrupted{Store: w.store, key: root + "task/" + id, first: first}, delayqueue.Options{})
}

// forEachAction runs a test for each action, with a task that suits it.
func forEachAction(t *testing.T, test func(w *world, seen *delayqueue.Task, act func(*delayqueue.Queue) error)) {
	for name, action := range conditionalActions {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(w *world) {
				w.populate()
				time.Sleep(time.Minute) // so that a purge is not too soon
				seen := w.get(action.suits)
				test(w, seen, func(q *delayqueue.Queue) error { return action.do(w.ctx, q.IfRevision(seen.Revision), seen.ID) })
			})
		})
	}
}

func (w *world) replace(id string) error {
	return errorOf(w.q.Enqueue(w.ctx, delayqueue.Request{ID: id, Kind: "newer", Delay: time.Hour, IfExists: delayqueue.Replace}))
}

func TestAConditionIsCheckedBeforeTheState(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.populate()
		page, err := w.q.List(w.ctx, delayqueue.ListOptions{})
		w.check(err)
		for _, listed := range page.Tasks {
			for _, action := range conditionalActions {
				w.wantError(action.do(w.ctx, w.q.IfRevision(listed.Revision-1), listed.ID), delayqueue.ErrChanged)
				w.wantError(action.do(w.ctx, w.q.IfRevision(listed.Revision), "none"), delayqueue.ErrNotFound)
				w.wantError(action.do(w.ctx, w.q.IfRevision(0), listed.ID), delayqueue.ErrInvalid)
				w.wantError(action.do(w.ctx, w.q.IfRevision(-1), listed.ID), delayqueue.ErrInvalid)
			}
			equal(w, "the revision of the task "+listed.ID, w.get(listed.ID).Revision, listed.Revision)
		}
		ready := w.q.IfRevision(w.get("ready").Revision)
		w.wantError(errorOf(ready.Retry(w.ctx, "ready")), delayqueue.ErrUnfinished)
		w.wantError(errorOf(ready.Enqueue(w.ctx, delayqueue.Request{ID: "ready"})), delayqueue.ErrDuplicate)
		w.wantError(errorOf(ready.Enqueue(w.ctx, delayqueue.Request{})), delayqueue.ErrInvalid)
		w.check(ready.Cancel(w.ctx, "ready"))
	})
}

func TestAConditionalActionHappensOnce(t *testing.T) {
	forEachAction(t, func(w *world, seen *delayqueue.Task, act func(*delayqueue.Queue) error) {
		w.check(act(w.q))
		want := delayqueue.ErrChanged
		if _, err := w.q.Get(w.ctx, seen.ID); err != nil {
			want = delayqueue.ErrNotFound
		}
		w.wantError(act(w.q), want)
	})
}

func TestAConditionalActionThatLosesARaceWritesNothing(t *testing.T) {
	forEachAction(t, func(w *world, seen *delayqueue.Task, act func(*delayqueue.Queue) error) {
		q := w.interrupting(seen.ID, func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
			if err := w.replace(seen.ID); err != nil {
				return nil, err
			}
			return apply()
		})
		w.wantError(act(q), delayqueue.ErrChanged)
		equal(w, "the task's kind", w.get(seen.ID).Kind, "newer")
	})
}

func TestAConditionalActionKnowsItsOwnWrite(t *testing.T) {
	forEachAction(t, func(w *world, seen *delayqueue.Task, act func(*delayqueue.Queue) error) {
		w.check(act(w.interrupting(seen.ID, answerLost)))
	})
}

func TestAConditionalActionKnowsItsOwnWriteAfterAnother(t *testing.T) {
	forEachAction(t, func(w *world, seen *delayqueue.Task, act func(*delayqueue.Queue) error) {
		w.check(act(w.interrupting(seen.ID, func(apply func() ([]backend.Outcome, error)) ([]backend.Outcome, error) {
			_, err := apply()
			return nil, errors.Join(backend.ErrOutcomeUnknown, err, w.replace(seen.ID))
		})))
		equal(w, "the task's kind", w.get(seen.ID).Kind, "newer")
	})
}

func TestATaskKeepsItsRevisionUntilItsAttemptEnds(t *testing.T) {
	onFakeTime(t, func(w *world) {
		seen := w.q.IfRevision(w.enqueue(delayqueue.Request{ID: "a", Delay: time.Second}).Revision)
		d := w.receiveOne(w.q, time.Minute)
		_, err := w.q.Extend(w.ctx, d.Receipt, 2*time.Minute)
		w.check(err)
		w.wantError(seen.Cancel(w.ctx, "a"), delayqueue.ErrChanged)
		w.wantError(errorOf(seen.Reschedule(w.ctx, "a", time.Now())), delayqueue.ErrChanged)
		w.check(seen.Abort(w.ctx, "a"))
	})
}
