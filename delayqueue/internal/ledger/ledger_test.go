package ledger_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// fault stands in for one commit, which it may apply.
type fault func(apply func()) error

// faultyStore fails commits and grants on demand, and notes the size of each Get.
// It serves one call at a time.
type faultyStore struct {
	*memory.Store
	faults           []fault
	grantErr, getErr error
	gets             []int
	// beforeCommit, if set, may put another store in this one's place.
	beforeCommit func()
}

func (s *faultyStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if s.beforeCommit != nil {
		s.beforeCommit()
	}
	if len(s.faults) == 0 {
		return s.Store.Commit(ctx, changes...)
	}
	next := s.faults[0]
	s.faults = s.faults[1:]
	return nil, next(func() { _, _ = s.Store.Commit(ctx, changes...) })
}

func (s *faultyStore) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	if s.grantErr != nil {
		return 0, s.grantErr
	}
	return s.Store.Grant(ctx, ttl)
}

func (s *faultyStore) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if s.gets = append(s.gets, len(refs)); s.getErr != nil {
		return nil, 0, s.getErr
	}
	return s.Store.Get(ctx, refs...)
}

// fixture is a ledger on a faulty store. Its methods act as another process,
// which sees no faults.
type fixture struct {
	*testing.T
	store         *faultyStore
	ledger, other *ledger.Ledger
	joined        int64
}

func inBubble(t *testing.T, name string, test func(*fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			store, keys := &faultyStore{Store: memory.New()}, layout.NewKeys("", "q")
			defer store.Close()
			f := &fixture{T: t, store: store}
			options := ledger.Options{Retention: time.Hour}
			f.ledger, f.other = ledger.New(store, keys, options), ledger.New(store.Store, keys, options)
			defer f.ledger.Close()
			defer f.other.Close()
			f.joined = f.announce("c", false)
			test(f)
		})
	})
}

var success = state.Result{Outcome: layout.OutcomeSucceeded}

func enqueue(payload string, ifExists state.IfExists) state.Transition {
	request := layout.Record{Payload: []byte(payload), ScheduledFor: layout.TimeOf(time.Now()).Add(time.Minute), MaxAttempts: 3, Timeout: time.Second}
	return state.Enqueue(request, ifExists)
}

func (f *fixture) check(err error) {
	if f.Helper(); err != nil {
		f.Error(err)
	}
}

func (f *fixture) announce(id string, draining bool) int64 {
	revision, err := f.other.Announce(f.Context(), ledger.Member{ID: id, Member: layout.Member{Draining: draining}}, 0)
	f.check(err)
	return revision
}

func (f *fixture) read(id string) *state.Task {
	tasks, _, err := f.other.Read(f.Context(), id)
	f.check(err)
	return &tasks[0]
}

func (f *fixture) apply(id string, transition state.Transition) state.Task {
	task, err := f.other.Update(f.Context(), *f.read(id), transition)
	f.check(err)
	return task
}

func (f *fixture) put(id string) *state.Task { return new(f.apply(id, enqueue(id, state.Replace))) }

func (f *fixture) claim(id string) *state.Task {
	task, claimed, err := f.claimIndexEntry(f.other, f.read(id).IndexEntry())
	if !claimed {
		f.Errorf("%q was not claimed: %v", id, err)
	}
	return &task
}

func (f *fixture) run(id string) { f.apply(id, state.End(f.claim(id).Token, success)) }

func (f *fixture) fire(id string) {
	indexEntry := f.read(id).IndexEntry()
	f.check(f.other.Fire(f.Context(), indexEntry, indexEntry))
}

func (f *fixture) revision() int64 {
	_, revision, err := f.store.Store.Get(f.Context())
	f.check(err)
	return revision
}

func (f *fixture) compact() { f.store.Compact(f.revision()) }

func TestOldestMemberThatIsNotDrainingLeads(t *testing.T) {
	inBubble(t, "draining in turn", func(f *fixture) {
		f.announce("b", false)
		f.announce("a", false)
		for _, want := range []string{"c", "b", "a", ""} {
			members, err := f.ledger.Members(f.Context())
			if err != nil || members.Leader().ID != want || !members.Has("c") || members.Has("d") {
				f.Errorf("Members = %+v, %v, want them led by %q", members, err, want)
			}
			f.announce(want, true)
		}
	})
}

func TestClaim(t *testing.T) {
	for name, row := range map[string]struct {
		before func(*fixture)
		want   bool
	}{
		"waiting":      {func(*fixture) {}, true},
		"lost reply":   {func(f *fixture) { f.store.faults = []fault{applied(backend.ErrOutcomeUnknown)} }, true},
		"lost request": {func(f *fixture) { f.store.faults = []fault{dropped(backend.ErrOutcomeUnknown)} }, true},
		"taken":        {func(f *fixture) { f.claim("x") }, false},
		"cancelled":    {func(f *fixture) { f.apply("x", state.Cancel) }, false},
		"moved":        {func(f *fixture) { f.apply("x", state.Reschedule(1)) }, false},
		"draining":     {func(f *fixture) { f.announce("c", true) }, false},
	} {
		inBubble(t, name, func(f *fixture) {
			indexEntry := f.put("x").IndexEntry()
			row.before(f)
			task, claimed, err := f.claimIndexEntry(f.ledger, indexEntry)
			if err != nil || claimed != row.want || claimed && (task.Token != f.read("x").Token || string(task.Payload) != "x") {
				f.Errorf("Claim = %+v, %t, %v, want %t", task, claimed, err, row.want)
			}
		})
	}
}

func TestEnd(t *testing.T) {
	inBubble(t, "lost reply", func(f *fixture) {
		f.put("x")
		f.store.faults = []fault{applied(backend.ErrOutcomeUnknown)}
		task, err := f.ledger.End(f.Context(), f.claim("x"), state.Result{Outcome: layout.OutcomeFailed})
		if stored := f.read("x"); err != nil || task.Revision != stored.Revision || stored.Attempts != 1 {
			f.Errorf("End = %+v, %v, leaving %+v; want one failed attempt", task, err, stored)
		}
	})
	inBubble(t, "replaced and claimed again", func(f *fixture) {
		f.put("x")
		stale := f.claim("x")
		f.put("x")
		current := f.claim("x")
		if _, err := f.ledger.End(f.Context(), stale, success); !errors.Is(err, state.ErrStale) || f.read("x").Token != current.Token {
			f.Errorf("End = %v, want ErrStale and the newer claim left alone", err)
		}
	})
	inBubble(t, "no record", func(f *fixture) {
		f.put("x")
		_, err := f.store.Commit(f.Context(), backend.Change{Writes: []backend.Write{backend.Delete(f.ledger.Keys.Task.Key("x"))}})
		f.check(err)
		task, _, err := f.claimIndexEntry(f.ledger, layout.NewIndexEntry(layout.TimeOf(time.Now()).Add(time.Minute), "x"))
		if err != nil || !f.read("x").Running() {
			f.Fatalf("the stray index entry was not claimed: %v", err)
		}
		if _, err := f.ledger.End(f.Context(), &task, success); !errors.Is(err, state.ErrStale) || f.read("x").Running() {
			f.Errorf("End = %v, want ErrStale and the claim dropped", err)
		}
	})
}

// wantSmallGets fails if a read was large enough to pass through etcd's log.
func (f *fixture) wantSmallGets(most int) {
	if f.Helper(); len(f.store.gets) > most || slices.Max(f.store.gets) > 128 {
		f.Errorf("the reads had %v keys, want at most %d reads of 128", f.store.gets, most)
	}
}

func (f *fixture) claimIndexEntry(l *ledger.Ledger, indexEntry layout.IndexEntry) (state.Task, bool, error) {
	candidate := group.Candidate{Entry: layout.Entry{IndexEntry: indexEntry, Revision: f.read(indexEntry.ID()).Revision}}
	return l.Claim(f.Context(), candidate, ledger.Member{ID: "c", Revision: f.joined}, 0)
}
