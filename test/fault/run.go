//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const (
	// patience bounds the start, each step with its recovery, and the finish.
	patience = 90 * time.Second
	// calm is the healthy time between steps.
	calm = time.Second
	// longRun is the least that must show a leader staying flat.
	longRun = 20 * time.Minute
	// longestBacklog is how much work may be waiting when a step of a long run begins.
	longestBacklog = 20 * time.Second
	// stagger is the longest that the second fault of a pair waits.
	stagger = time.Second
)

// run returns an error if it could not begin. Later trouble is in the report.
func run(ctx context.Context, s settings, dir string) (report, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w := &world{dir: dir, settings: s, abort: abort, pulse: newPulse(), seats: map[job][]*seat{}}
	w.actorSeed.Store(s.seed << 16)
	if !s.hasQuota() {
		var err error
		if w.release1, err = buildRelease1(ctx, dir); errors.Is(err, program.ErrNoHistory) {
			fmt.Fprintln(os.Stderr, "no consumer of release 1 takes part:", err)
		} else if err != nil {
			return report{}, err
		}
	}
	if err := patiently(ctx, w.startServers); err != nil {
		return report{}, err
	}
	faults, err := choose(w.faults(), s.faults)
	if err == nil {
		err = patiently(ctx, w.start)
	}
	if err != nil {
		w.close()
		return report{}, err
	}

	r := report{seed: s.seed, quota: s.quota}
	began := time.Now()
	r.recoveries, r.halt = w.torment(ctx, faults, s)
	r.elapsed = time.Since(began)
	if r.halt == nil {
		r.halt = patiently(ctx, w.finish)
	}
	w.close()
	for _, seat := range w.everyone() {
		for _, l := range seat.lives {
			r.lives = append(r.lives, l.byRole()...)
		}
	}
	if r.halt != nil { // an unfinished history would show every waiting task as lost
		return r, nil
	}
	entries, err := readHistory(dir)
	if err != nil {
		return report{}, err
	}
	r.Report = history.Check(entries)
	if s.hasQuota() {
		r.passed = history.CheckQuota(entries, s.quota)
		r.Violations = append(r.Violations, r.passed.Violations...)
	}
	return r, nil
}

// sparesConsumers reports whether a long run is in its last quarter. Consumers are
// not restarted then, so that a leader lives long enough for a leak to show.
func (s settings) sparesConsumers(elapsed time.Duration) bool {
	return !s.hasQuota() && s.duration >= longRun && len(s.faults) == 0 && elapsed > s.duration/4*3
}

// awaitEnd returns once the run has lasted long enough, or has passed enough through a small store.
func (w *world) awaitEnd(ctx context.Context) {
	if w.settings.hasQuota() {
		w.auditor.AwaitGoal(ctx, w.settings.quota)
	} else {
		cluster.Sleep(ctx, w.settings.duration)
	}
}

// torment follows the plan until the run's end has come and every kind of fault has run.
func (w *world) torment(ctx context.Context, faults []fault, s settings) ([]recovery, error) {
	var recoveries []recovery
	began := time.Now()
	var ending sync.WaitGroup
	defer ending.Wait()
	running, end := context.WithCancel(ctx)
	defer end()
	ending.Go(func() {
		defer end()
		w.awaitEnd(running)
	})
	for next := range plan(faults, s.seed) {
		if len(recoveries) >= len(faults) && running.Err() != nil {
			break
		}
		if s.sparesConsumers(time.Since(began)) && slices.ContainsFunc(next.faults, func(f fault) bool { return f.target == onConsumers }) {
			if err := patiently(ctx, w.upgrade); err != nil {
				return recoveries, err
			}
			continue
		}
		if err := patiently(ctx, w.rest); err != nil {
			return recoveries, fmt.Errorf("before %v: %w", next, err)
		}
		at := time.Now()
		err := patiently(ctx, func(ctx context.Context) error {
			w.pulse.standstill()
			took, err := w.suffer(ctx, next)
			if err == nil {
				recoveries = append(recoveries, recovery{names(next.faults), w.pulse.standstill(), took})
				fmt.Fprintf(os.Stderr, "%s %v: recovered in %v\n", at.Format("15:04:05.000"), next, took.Round(time.Millisecond))
			}
			return err
		})
		if err != nil {
			return recoveries, fmt.Errorf("%v, begun at %s: %w", next, at.Format(time.TimeOnly), err)
		}
	}
	return recoveries, context.Cause(ctx)
}

// rest is the healthy time before a step. In a long run the queue must also catch up. Otherwise
// the store can be down for so much of the time that no consumer could keep up with the producers.
func (w *world) rest(ctx context.Context) error {
	cluster.Sleep(ctx, calm)
	if w.settings.hasQuota() || w.settings.duration < longRun {
		return nil
	}
	return w.auditor.AwaitBacklog(ctx, int64(w.settings.rate*longestBacklog.Seconds()))
}

// suffer injects a step's faults, and returns how long the queue takes to recover.
func (w *world) suffer(ctx context.Context, s step) (time.Duration, error) {
	var group errgroup.Group
	for i, f := range s.faults {
		random := rand.New(rand.NewPCG(s.seed, uint64(i)))
		cluster.Sleep(ctx, time.Duration(i)*between(random, 0, stagger))
		group.Go(func() error { return f.inject(ctx, random) })
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	took, err := w.pulse.await(ctx)
	if err != nil {
		return 0, err
	}
	return took, w.servers.Await(ctx)
}

func patiently(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %v", patience))
	defer cancel()
	return do(ctx)
}
