package lock_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/internal/testing/server"
)

func inFakeTime(t *testing.T, test func(*testing.T, backend.Store)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		t.Cleanup(func() { _ = store.Close() })
		test(t, store)
	})
}

func onEachStore(t *testing.T, test func(*testing.T, backend.Store)) {
	t.Helper()
	t.Parallel()
	t.Run("memory", func(t *testing.T) { inFakeTime(t, test) })
	t.Run("etcd", func(t *testing.T) { test(t, etcdtest.New(t)) })
	t.Run("redis", func(t *testing.T) {
		store, err := redis.Open(t.Context(), server.DurableRedis(t).URL())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = store.Close() })
		test(t, store)
	})
}

// acquire waits for a lock, and releases it when the test ends.
func acquire(t *testing.T, store backend.Store, name string, options lock.Options) *lock.Lock {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	held, err := lock.Acquire(ctx, store, name, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = held.Release(context.Background()) })
	return held
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// wantTry tries lock x, and releases it at once.
func wantTry(t *testing.T, store backend.Store, want error) {
	t.Helper()
	held, err := lock.Try(t.Context(), store, "x", lock.Options{})
	if err == nil {
		err = held.Release(t.Context())
	}
	wantErr(t, err, want)
}

func TestGoroutinesExcludeEachOther(t *testing.T) {
	onEachStore(t, func(t *testing.T, store backend.Store) {
		var holders, runs, lastToken atomic.Int64
		job := func(_ context.Context, token int64) error {
			defer holders.Add(-1)
			if n, last := holders.Add(1), lastToken.Swap(token); n != 1 || token <= last {
				t.Errorf("%d holders, and token %d after %d", n, token, last)
			}
			runs.Add(1)
			time.Sleep(50 * time.Millisecond)
			return nil
		}
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() { wantErr(t, lock.Run(t.Context(), store, "x", lock.Options{Wait: true}, job), nil) })
		}
		group.Wait()
		if runs.Load() != 10 {
			t.Errorf("%d jobs ran, want 10", runs.Load())
		}
	})
}

func TestCutOffHolderIsToldBeforeItsSuccessorStarts(t *testing.T) {
	onEachStore(t, func(t *testing.T, store backend.Store) {
		way := &link{Store: store}
		first := acquire(t, way, "x", lock.Options{Lease: 3 * time.Second})
		way.cut.Store(true)
		second := acquire(t, store, "x", lock.Options{})
		wantErr(t, context.Cause(first.Context()), lock.ErrLost)
		if second.Token() <= first.Token() {
			t.Errorf("token %d came after %d", second.Token(), first.Token())
		}
		way.cut.Store(false)
		_ = first.Release(t.Context()) // it may have given up while the link was cut
		wantTry(t, store, lock.ErrHeld)
	})
}

func TestReleaseFreesOnlyItsOwnHold(t *testing.T) {
	onEachStore(t, func(t *testing.T, store backend.Store) {
		first := acquire(t, store, "x", lock.Options{Lease: 2 * time.Second})
		key := layout.NewLockKeys("/delayq", "x").Holder
		_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Delete(key)}})
		wantErr(t, err, nil)
		second := acquire(t, store, "x", lock.Options{})
		<-first.Context().Done()
		wantErr(t, context.Cause(first.Context()), lock.ErrLost)
		wantErr(t, first.Release(t.Context()), nil)
		wantTry(t, store, lock.ErrHeld)

		wantErr(t, second.Release(t.Context()), nil)
		wantErr(t, second.Release(t.Context()), nil)
		wantErr(t, context.Cause(second.Context()), context.Canceled)
		wantTry(t, store, nil)
	})
}

func TestUnansweredTakeIsSettled(t *testing.T) {
	onEachStore(t, func(t *testing.T, store backend.Store) {
		options := lock.Options{AtLeast: time.Hour}
		_, err := lock.Try(t.Context(), &link{Store: store, commitErr: backend.ErrFull}, "x", options)
		wantErr(t, err, backend.ErrFull)
		wantTry(t, store, nil)

		held, err := lock.Try(t.Context(), &link{Store: store, commitErr: backend.ErrOutcomeUnknown}, "x", options)
		if err != nil {
			t.Fatal(err)
		}
		wantTry(t, store, lock.ErrHeld)
		wantErr(t, held.Release(t.Context()), nil)
	})
}

func TestAcquireOutlastsALeaseThatEndsBeforeTheTake(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		acquire(t, &link{Store: store, commitDelay: 2 * time.Second}, "x", lock.Options{AtLeast: time.Millisecond})
		wantTry(t, store, lock.ErrHeld)
	})
}

func TestListShowsEachLockOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, store backend.Store) {
		options := lock.Options{Owner: "web-1", AtLeast: time.Hour}
		a := acquire(t, store, "a", options)
		wantErr(t, acquire(t, store, "ab", options).Release(t.Context()), nil)
		acquire(t, store, "a", lock.Options{Prefix: "/other"})

		got, err := lock.List(t.Context(), store, lock.Options{})
		if err != nil || len(got) != 2 {
			t.Fatalf("got %+v, %v, want two locks", got, err)
		}
		want := lock.Info{Name: "a", Owner: "web-1", Token: a.Token(), Since: got[0].Since, KeptUntil: got[0].Since.Add(time.Hour)}
		if got[0] != want || got[1].Name != "ab" || !got[1].Released {
			t.Errorf("got %+v, want %+v and then ab released", got, want)
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	inFakeTime(t, func(t *testing.T, store backend.Store) {
		for name, options := range map[string]lock.Options{
			"":            {},
			"a/b":         {},
			"short-lease": {Lease: time.Millisecond},
			"negative":    {AtLeast: -time.Second},
			"endless":     {AtMost: 1 << 62},
			"crossed":     {AtLeast: time.Hour, AtMost: time.Minute},
			"owner":       {Owner: "a\x1b"},
			"prefix":      {Prefix: "\xff"},
		} {
			if _, err := lock.Acquire(t.Context(), store, name, options); !errors.Is(err, backend.ErrInvalid) {
				t.Errorf("%q: got %v, want ErrInvalid", name, err)
			}
		}
		wantTry(t, nil, backend.ErrInvalid)
		wantErr(t, lock.Run(t.Context(), store, "x", lock.Options{}, nil), backend.ErrInvalid)
	})
}
