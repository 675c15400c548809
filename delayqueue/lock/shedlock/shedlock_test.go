package shedlock_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
	"github.com/delayq/delayq/internal/testing/server"
)

// patience bounds every wait. No test depends on its length.
const patience = time.Minute

// scene is one case on one server, with a lock named after the case.
type scene struct {
	*testing.T
	name    string
	store   shedlock.Store
	java    java
	server  server.Server
	connect connector
}

var cases = map[string]func(scene){
	"go_excludes_java": func(s scene) {
		held := s.take(lock.Options{Owner: strings.Repeat("o", 255)})
		s.wantJava(false)
		s.java.unlock(s.T, s.name)
		s.wantJava(false)
		check(s.T, held.Release(s.Context()))
		s.wantJava(true)
	},
	"java_excludes_go": func(s scene) {
		s.wantJava(true)
		s.wantHeld()
		s.java.unlock(s.T, s.name)
		s.take(lock.Options{})
		s.wantHeld()
	},
	"one_of_many_wins": func(s scene) {
		var wins atomic.Int32
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				if held, err := shedlock.Try(s.Context(), s.store, s.name, lock.Options{}); err == nil {
					wins.Add(1)
					s.Cleanup(func() { _ = held.Release(context.Background()) })
				} else if !errors.Is(err, lock.ErrHeld) {
					s.Error(err)
				}
			})
		}
		if rivals.Wait(); wins.Load() != 1 {
			s.Errorf("%d rivals won, want 1", wins.Load())
		}
	},
	"at_least_is_stored_at_once_and_outlasts_release": func(s scene) {
		held := s.take(lock.Options{AtLeast: time.Hour})
		s.wantLeft(time.Hour)
		check(s.T, held.Release(s.Context()))
		s.wantLeft(time.Hour)
		s.wantJava(false)
	},
	"renewal_outlasts_the_lease_and_keeps_at_least": func(s scene) {
		short := s
		short.name += "-short"
		long := s.take(lock.Options{Lease: 3 * time.Second, AtLeast: time.Hour})
		held := short.take(lock.Options{Lease: 3 * time.Second, AtMost: 3500 * time.Millisecond})
		s.wantEnd(held, lock.ErrOverrun)
		check(s.T, context.Cause(long.Context()))
		s.wantLeft(time.Hour)
	},
	"a_lost_lock_ends_and_spares_its_successor": func(s scene) {
		held := s.take(lock.Options{Lease: 3 * time.Second})
		s.java.overrule(s.T, s.name)
		s.wantJava(true)
		s.wantEnd(held, lock.ErrLost)
		check(s.T, held.Release(s.Context()))
		s.wantHeld()
	},
	"a_late_release_spares_the_same_owner": func(s scene) {
		stale := s.take(lock.Options{})
		s.java.overrule(s.T, s.name)
		s.take(lock.Options{})
		check(s.T, stale.Release(s.Context()))
		s.wantJava(false)
	},
	"acquire_waits_out_at_least": func(s scene) {
		const atLeast = 300 * time.Millisecond
		start := time.Now()
		check(s.T, shedlock.Run(s.Context(), s.store, s.name, lock.Options{AtLeast: atLeast}, func(context.Context, int64) error {
			s.wantJava(false)
			return nil
		}))
		ctx, cancel := context.WithTimeout(s.Context(), patience)
		defer cancel()
		held, err := shedlock.Acquire(ctx, s.store, s.name, lock.Options{})
		check(s.T, err)
		if waited := time.Since(start); waited < atLeast-time.Millisecond { // the server's clock counts whole ones
			s.Errorf("acquired after %v, want %v or more", waited, atLeast)
		}
		check(s.T, held.Release(ctx))
	},
	"a_lost_reply_is_settled": func(s scene) {
		link := newLossyLink(s.T, s.server.Addr, "unanswered")
		s.server.Addr = link.addr
		s.store, _ = s.connect(s.T, s.server)
		s.take(lock.Options{Owner: "unanswered"})
		if !link.dropped.Load() {
			s.Error("no reply was lost")
		}
		s.wantJava(false)
	},
	"names_end_at_64_characters": func(s scene) {
		s.name = strings.Repeat("n", 64)
		s.take(lock.Options{})
		_, err := shedlock.Try(s.Context(), s.store, s.name+"n", lock.Options{})
		wantError(s.T, err, delayqueue.ErrInvalid)
	},
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	s := server.Postgres(t)
	runCases(t, s, connectPostgres)
	postgresTables(t, s)
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	s := server.MariaDB(t)
	runCases(t, s, connectMariaDB)
	mariaDBTables(t, s)
}

func TestRedis(t *testing.T) {
	t.Parallel()
	runCases(t, server.Redis(t), connectRedis)
}

func TestTableMustBeAnIdentifier(t *testing.T) {
	t.Parallel()
	db := openDB(t, "mysql", "/never-dialled")
	for _, name := range []string{"my locks", "locks;", "a.b.c", "1locks", `"locks"`, "locks\n", strings.Repeat("t", 64)} {
		_, err := shedlock.MySQL(db, shedlock.TableOptions{Table: name})
		wantError(t, err, delayqueue.ErrInvalid)
	}
}

func runCases(t *testing.T, s server.Server, connect connector) {
	store, provider := connect(t, s)
	if j, ok := provider.(jdbc); ok {
		createTable(t, store, j.db)
	}
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, provider := connect(t, s)
			run(scene{t, name, store, provider, s, connect})
		})
	}
}

func (s scene) take(options lock.Options) *lock.Lock {
	s.Helper()
	held, err := shedlock.Try(s.Context(), s.store, s.name, options)
	check(s.T, err)
	s.Cleanup(func() { check(s.T, held.Release(context.Background())) })
	return held
}

func (s scene) wantHeld() {
	s.Helper()
	_, err := shedlock.Try(s.Context(), s.store, s.name, lock.Options{})
	wantError(s.T, err, lock.ErrHeld)
}

func (s scene) wantJava(wins bool) {
	s.Helper()
	if got := s.java.lock(s.T, s.name); got != wins {
		s.Fatalf("Java won the lock: %v, want %v", got, wins)
	}
}

func (s scene) wantLeft(want time.Duration) {
	s.Helper()
	if got := s.java.left(s.T, s.name); (got - want).Abs() > patience {
		s.Fatalf("the lock has %v left, want about %v", got, want)
	}
}

func (s scene) wantEnd(held *lock.Lock, cause error) {
	s.Helper()
	ctx, cancel := context.WithTimeout(held.Context(), patience)
	defer cancel()
	<-ctx.Done()
	wantError(s.T, context.Cause(ctx), cause)
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
