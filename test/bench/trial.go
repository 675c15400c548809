package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/pprof"
	"time"
)

const trialTimeout = 5 * time.Minute

// A pairing is a workload on a system.
type pairing struct {
	workload workload
	system   system
}

// A trial is one run of a pairing, on an empty queue.
type trial struct {
	pairing
	scale  scale
	target target
	queue  queue
	tally  *tally
	// abort ends the trial's context, with a reason.
	abort context.CancelCauseFunc
}

type result struct {
	pairing
	figures []figure
	counts  counts
}

// round lists one run's trials. The systems take turns at each workload, and at
// going first, so that drift in the machine falls on all alike.
func (cfg config) round(n int) []pairing {
	var pairings []pairing
	for _, w := range cfg.workloads {
		for i := range cfg.systems {
			if s := cfg.systems[(i+n)%len(cfg.systems)]; s.features&w.needs == w.needs {
				pairings = append(pairings, pairing{w, s})
			}
		}
	}
	return pairings
}

// runnable leaves out the systems whose server is not installed, and says so.
func runnable(chosen []system, progress io.Writer) []system {
	var kept []system
	for _, s := range chosen {
		if err := s.installed(); err != nil {
			fmt.Fprintf(progress, "leaving out %v: %v\n", s, err)
			continue
		}
		kept = append(kept, s)
	}
	return kept
}

// measureAll stops at the first error, and returns the results until then.
func measureAll(ctx context.Context, cfg config, progress io.Writer) ([]result, error) {
	var results []result
	for n := range cfg.runs {
		for _, p := range cfg.round(n) {
			label := fmt.Sprintf("run %d of %d, %v on %v", n+1, cfg.runs, p.workload, p.system)
			r, err := measure(ctx, cfg, p)
			if err != nil {
				return results, fmt.Errorf("%s: %w", label, err)
			}
			fmt.Fprintf(progress, "%s: %s\n", label, summary(r))
			results = append(results, r)
		}
	}
	return results, nil
}

func measure(ctx context.Context, cfg config, p pairing) (_ result, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("not finished after %v", trialTimeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	at := target{Endpoint: cfg.endpoint, Prefix: "/bench/" + rand.Text()[:10]}
	host, err := cfg.serverFor(ctx, p.system, at, abort)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, host.release()) }()
	at.Endpoint = host.endpoint

	t := &trial{pairing: p, scale: cfg.scale, target: at, tally: newTally(), abort: abort}
	var figures []figure
	pprof.Do(ctx, pprof.Labels("system", p.system.name, "workload", p.workload.name), func(ctx context.Context) {
		figures, err = t.run(ctx)
	})
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	return result{pairing: p, figures: figures, counts: t.tally.counts()}, err
}

func (t *trial) run(ctx context.Context) (_ []figure, err error) {
	if t.queue, err = t.system.open(ctx, t.target); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.queue.Close()) }()
	runtime.GC() // One system does not pay for another's garbage.
	return t.workload.run(ctx, t)
}
