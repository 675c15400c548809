package commit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/internal/commit"
)

const latency = time.Second

// slowStore takes a second over each commit, and notes how many changes it had.
type slowStore struct {
	*memory.Store

	mu     sync.Mutex
	sizes  []int
	faults []error // the answers to the next commits, which are not applied
	// denied are the keys that fail any commit that begins a change with them.
	denied backend.Range
}

func (s *slowStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	time.Sleep(latency)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes = append(s.sizes, len(changes))
	if len(s.faults) > 0 {
		err := s.faults[0]
		s.faults = s.faults[1:]
		return nil, err
	}
	if slices.ContainsFunc(changes, func(c backend.Change) bool { return s.denied.Contains(c.Writes[0].Key) }) {
		return nil, backend.ErrDenied
	}
	return s.Store.Commit(ctx, changes...)
}

func inBubble(t *testing.T, name string, test func(*testing.T, *commit.Batcher, *slowStore)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			store := &slowStore{Store: memory.New()}
			defer store.Close()
			batcher := commit.NewBatcher(store)
			defer batcher.Close()
			test(t, batcher, store)
		})
	})
}

func create(key string, size int, lease backend.Lease) backend.Change {
	return backend.Change{
		Guards: []backend.Guard{backend.Absent(key)},
		Writes: []backend.Write{backend.Put(key, make([]byte, size), lease)},
	}
}

func creates(n, size int) []backend.Change {
	changes := make([]backend.Change, n)
	for i := range changes {
		changes[i] = create(strconv.Itoa(i), size, 0)
	}
	return changes
}

type answer struct {
	backend.Outcome
	err error
}

// start commits a change in the background, and returns once it is queued or sent.
func start(ctx context.Context, b *commit.Batcher, change backend.Change) <-chan answer {
	answers := make(chan answer, 1)
	go func() {
		outcome, err := b.Commit(ctx, change)
		answers <- answer{outcome, err}
	}()
	synctest.Wait()
	return answers
}

// occupy fills both flights, so that later changes queue. The second lands half a
// commit after the first.
func occupy(ctx context.Context, b *commit.Batcher) (first <-chan answer) {
	first = start(ctx, b, create("first", 0, 0))
	time.Sleep(latency / 2)
	start(ctx, b, create("second", 0, 0))
	return first
}

// commitQueued commits changes that are all queued before any is sent.
func commitQueued(ctx context.Context, b *commit.Batcher, changes []backend.Change) []answer {
	occupy(ctx, b)
	pending := make([]<-chan answer, len(changes))
	for i, change := range changes {
		pending[i] = start(ctx, b, change)
	}
	answers := make([]answer, len(changes))
	for i := range answers {
		answers[i] = <-pending[i]
	}
	return answers
}

func TestWhatSharesACommit(t *testing.T) {
	same := create("same", 0, 0)
	for name, row := range map[string]struct {
		changes []backend.Change
		sizes   []int
		refused []int
	}{
		"independent": {changes: creates(50, 0), sizes: []int{50}},
		"too many":    {changes: creates(backend.MaxChanges+40, 0), sizes: []int{backend.MaxChanges, 40}},
		"too large":   {changes: creates(5, 512<<10), sizes: []int{2, 2, 1}},
		"clashing":    {append([]backend.Change{same, same, same}, creates(4, 0)...), []int{5, 1, 1}, []int{1, 2}},
	} {
		inBubble(t, name, func(t *testing.T, b *commit.Batcher, store *slowStore) {
			for i, got := range commitQueued(t.Context(), b, row.changes) {
				if got.err != nil || got.Applied == slices.Contains(row.refused, i) {
					t.Errorf("change %d: %+v", i, got)
				}
			}
			if got := store.sizes[2:]; !slices.Equal(got, row.sizes) {
				t.Errorf("the commits had %v changes, want %v", got, row.sizes)
			}
		})
	}
}

func TestBadChangesFailAlone(t *testing.T) {
	const ended = 99
	for name, row := range map[string]struct {
		every, size int
		lease       backend.Lease
		want        error
	}{
		"oversized":           {every: 100, size: backend.MaxBytes, want: backend.ErrInvalid},
		"one on a lost lease": {every: 200, lease: ended, want: backend.ErrLeaseLost},
		"many on it":          {every: 2, lease: ended, want: backend.ErrLeaseLost},
	} {
		inBubble(t, name, func(t *testing.T, b *commit.Batcher, store *slowStore) {
			changes, want := creates(200, 0), make([]error, 200)
			for i := 0; i < len(changes); i += row.every {
				changes[i], want[i] = create(strconv.Itoa(i), row.size, row.lease), row.want
			}
			for i, got := range commitQueued(t.Context(), b, changes) {
				if !errors.Is(got.err, want[i]) || got.Applied != (want[i] == nil) {
					t.Errorf("change %d: %+v, want error %v", i, got, want[i])
				}
			}
			if len(store.sizes) > 20 {
				t.Errorf("it took %d commits, want at most 20", len(store.sizes))
			}
		})
	}
}

func TestADeniedKeyOfTheCallersFailsAlone(t *testing.T) {
	inBubble(t, "among 200", func(t *testing.T, b *commit.Batcher, store *slowStore) {
		store.denied = backend.Prefix("/shop/")
		occupy(t.Context(), b)
		var pending []<-chan answer
		for _, change := range creates(200, 0) {
			pending = append(pending, start(t.Context(), b, change))
		}
		call := b.NewCall()
		call.CallersKeys = true
		if _, err := call.Send(t.Context(), create("/shop/order", 0, 0)); !errors.Is(err, backend.ErrDenied) {
			t.Errorf("the denied change got %v", err)
		}
		for i, answers := range pending {
			if got := <-answers; !got.Applied {
				t.Errorf("change %d: %+v", i, got)
			}
		}
		if sizes := store.sizes[2:]; sizes[0] != 201 || len(sizes) > 17 {
			t.Errorf("the commits had %v changes, want 201 and then two halves, up to eight times", sizes)
		}
	})
}

func TestADeniedLoginFailsABatchInOneCommit(t *testing.T) {
	inBubble(t, "of 200", func(t *testing.T, b *commit.Batcher, store *slowStore) {
		store.denied = backend.Range{End: "\xff"}
		for i, got := range commitQueued(t.Context(), b, creates(200, 0)) {
			if !errors.Is(got.err, backend.ErrDenied) {
				t.Errorf("change %d: %+v", i, got)
			}
		}
		if commits := len(store.sizes[2:]); commits != 1 {
			t.Errorf("it took %d commits, want 1", commits)
		}
	})
}

func TestGivingUp(t *testing.T) {
	inBubble(t, "cancel", func(t *testing.T, b *commit.Batcher, store *slowStore) {
		ctx, cancel := context.WithCancel(t.Context())
		sent, queued := occupy(ctx, b), start(ctx, b, create("queued", 0, 0))
		cancel()
		if err := (<-sent).err; !errors.Is(err, backend.ErrOutcomeUnknown) || !errors.Is(err, context.Canceled) {
			t.Errorf("the sent change got %v, want an unknown outcome and its cause", err)
		}
		if err := (<-queued).err; errors.Is(err, backend.ErrOutcomeUnknown) || !errors.Is(err, context.Canceled) {
			t.Errorf("the queued change got %v, want only the cancel", err)
		}
		time.Sleep(5 * latency)
		entries, _, err := store.Get(t.Context(), backend.Ref{Key: "first"}, backend.Ref{Key: "queued"})
		if err != nil || !entries[0].Exists() || entries[1].Exists() {
			t.Errorf("the store has %+v, %v, want only the sent change", entries, err)
		}
	})
	inBubble(t, "close", func(t *testing.T, b *commit.Batcher, store *slowStore) {
		sent, queued := occupy(t.Context(), b), start(t.Context(), b, create("queued", 0, 0))
		b.Close()
		if len(store.sizes) != 2 {
			t.Errorf("Close returned after %d commits, want the 2 on their way", len(store.sizes))
		}
		for i, answers := range []<-chan answer{sent, queued, start(t.Context(), b, create("late", 0, 0))} {
			if err := (<-answers).err; !errors.Is(err, backend.ErrClosed) {
				t.Errorf("change %d got %v, want ErrClosed", i, err)
			}
		}
	})
}

func TestCallRepeatsAndRemembersDoubt(t *testing.T) {
	for _, row := range []struct {
		faults         []error
		want           error
		doubtful, full bool
	}{
		{faults: []error{backend.ErrUnavailable, backend.ErrUnavailable}},
		{faults: []error{backend.ErrOutcomeUnknown, backend.ErrUnavailable}, doubtful: true},
		{faults: []error{backend.ErrOutcomeUnknown, backend.ErrDenied}, want: backend.ErrDenied, doubtful: true},
		{faults: []error{backend.ErrFull}, want: backend.ErrFull, full: true},
	} {
		inBubble(t, fmt.Sprint(row.faults), func(t *testing.T, b *commit.Batcher, store *slowStore) {
			store.faults = row.faults
			call := b.NewCall()
			outcome, err := call.Send(t.Context(), create("a", 0, 0))
			if !errors.Is(err, row.want) || outcome.Applied != (err == nil) || call.MaybeApplied != row.doubtful || call.Full != row.full {
				t.Errorf("Send = %+v, %v, leaving %+v; want %+v", outcome, err, call, row)
			}
		})
	}
}

func TestAnUrgentBatcherSendsThreeCommitsAtOnce(t *testing.T) {
	inBubble(t, "five changes", func(t *testing.T, _ *commit.Batcher, store *slowStore) {
		urgent := commit.NewUrgentBatcher(store)
		defer urgent.Close()
		var pending []<-chan answer
		for _, change := range creates(5, 0) {
			pending = append(pending, start(t.Context(), urgent, change))
		}
		time.Sleep(latency)
		synctest.Wait()
		for i, answers := range pending {
			if answered := len(answers) == 1; answered != (i < 3) {
				t.Errorf("after the time of one commit, change %d has an answer: %t", i, answered)
			}
		}
		<-pending[3]
		<-pending[4]
	})
}
