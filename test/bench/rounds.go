package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// overlapGap is the time between the starts of overlapping trials. It lets each trial
// start its servers and consumers before the next trial competes with them.
const overlapGap = 1500 * time.Millisecond

// round lists one run's trials. The systems take turns at each workload, and at
// going first, so that changes in the machine's speed affect them all alike.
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
func measureAll(ctx context.Context, cfg config, progress io.Writer) (_ []result, err error) {
	r := &runner{config: cfg, progress: progress, saved: io.Discard}
	if cfg.save != "" {
		file, openErr := os.OpenFile(cfg.save, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if openErr != nil {
			return nil, fmt.Errorf("-save needs a new file: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		r.saved = file
	}
	if err = r.runInSequence(ctx); err == nil {
		err = r.runOverlapping(ctx)
	}
	return r.results, err
}

// A runner runs every round, and keeps the results.
type runner struct {
	config

	mu              sync.Mutex // guards the rest
	progress, saved io.Writer
	results         []result
}

// trials yields the trials that overlap or the others, each with the number of its round.
func (r *runner) trials(overlap bool) iter.Seq2[int, pairing] {
	return func(yield func(int, pairing) bool) {
		for n := range r.runs {
			for _, p := range r.round(n) {
				if p.workload.overlap == overlap && !yield(n, p) {
					return
				}
			}
		}
	}
}

func (r *runner) runInSequence(ctx context.Context) error {
	for n, p := range r.trials(false) {
		if err := r.record(ctx, n, p); err != nil {
			return err
		}
	}
	return nil
}

// runOverlapping runs the overlapping trials of all rounds.
func (r *runner) runOverlapping(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var delay time.Duration
	for n, p := range r.trials(true) {
		turn := time.After(delay)
		delay += overlapGap
		group.Go(func() error {
			if _, err := receive(ctx, turn); err != nil {
				return err
			}
			return r.record(ctx, n, p)
		})
	}
	return group.Wait()
}

func (r *runner) record(ctx context.Context, n int, p pairing) error {
	label := fmt.Sprintf("run %d of %d, %v on %v", n+1, r.runs, p.workload, p.system)
	res, err := measure(ctx, r.config, p)
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(r.progress, "%s: %s\n", label, summary(res))
	r.results = append(r.results, res)
	return json.NewEncoder(r.saved).Encode(res)
}
