package feed_test

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/consumertest"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
)

// watched is a store that counts its open watches, and can refuse new ones.
type watched struct {
	backend.Store
	open    atomic.Int64
	refuses atomic.Bool
}

func (s *watched) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		if s.refuses.Load() {
			yield(backend.Update{}, backend.ErrUnavailable)
			return
		}
		s.open.Add(1)
		defer s.open.Add(-1)
		s.Store.Watch(ctx, keys, from)(yield)
	}
}

// recorder notes what a follower is told.
type recorder struct {
	reloads atomic.Int64
	mu      sync.Mutex
	keys    []string
}

func follow(ctx context.Context, f *feed.Feed, keys backend.Range) *recorder {
	r := new(recorder)
	f.Follow(ctx, feed.Follower{Keys: keys, Reload: func() { r.reloads.Add(1) }, Changed: func(entry backend.Entry) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.keys = append(r.keys, entry.Key)
	}})
	synctest.Wait()
	return r
}

func newFeed(q *consumertest.Queue, l *ledger.Ledger) *feed.Feed {
	group := loop.NewGroup(q.Context(), consumertest.Silent)
	q.Cleanup(group.Stop)
	return feed.New(group, l, consumertest.Silent)
}

func TestNeighboursShareAWatchAndGetOnlyTheirOwnKeys(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		store := &watched{Store: q.Store}
		f := newFeed(q, q.Open(store))
		ctx, cancel := context.WithCancel(q.Context())
		ticks, timers := follow(ctx, f, q.Keys.Tick.Range()), follow(ctx, f, q.Keys.Timer.Range())
		q.Write(backend.Put(q.Keys.Tick.Key("a"), nil, 0), backend.Put(q.Keys.Timer.Key("b"), nil, 0))
		synctest.Wait()
		consumertest.Equal(q, "what they saw", fmt.Sprint(ticks.keys, timers.keys), "[/test/v1/q/q/tick/a] [/test/v1/q/q/timer/b]")
		consumertest.Equal(q, "their reloads and the watches", [...]int64{ticks.reloads.Load(), timers.reloads.Load(), store.open.Load()}, [...]int64{1, 1, 1})

		cancel()
		synctest.Wait()
		consumertest.Equal(q, "the watches that are left", store.open.Load(), 0)
	})
}

func TestFollowersPollWhileThereIsNoWatch(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		store := &watched{Store: q.Store}
		store.refuses.Store(true)
		r := follow(q.Context(), newFeed(q, q.Open(store)), q.Keys.Due.Range())
		time.Sleep(time.Minute)
		if n := r.reloads.Load(); n < 15 || n > 20 {
			q.Errorf("%d reloads in a minute, want one every 3 or 4 seconds", n)
		}
		store.refuses.Store(false)
		time.Sleep(2 * time.Second)
		r.reloads.Store(0)
		time.Sleep(time.Minute)
		consumertest.Equal(q, "the reloads once there is a watch", r.reloads.Load(), 0)
	})
}

func TestFollowersReloadWhenTheClockJumpsAndEveryFewMinutes(t *testing.T) {
	consumertest.Run(t, func(q *consumertest.Queue) {
		var skew atomic.Int64
		l := q.Open(q.Store)
		l.Clock = func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
		r := follow(q.Context(), newFeed(q, l), q.Keys.Due.Range())
		for i, jump := range []time.Duration{time.Hour, -time.Second} {
			skew.Add(int64(jump))
			time.Sleep(3 * time.Second)
			synctest.Wait()
			consumertest.Equal(q, "the reloads after a jump", r.reloads.Load(), int64(2+i))
		}
		time.Sleep(5*time.Minute + time.Second)
		consumertest.Equal(q, "the reloads five minutes later", r.reloads.Load(), 4)
	})
}
