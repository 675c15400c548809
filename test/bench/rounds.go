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

// idleGap parts the starts of idle trials, so that one's servers and consumers
// are up before the next one's compete with them.
const idleGap = 1500 * time.Millisecond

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
func measureAll(ctx context.Context, cfg config, progress io.Writer) (_ []result, err error) {
	c := &campaign{config: cfg, progress: progress, saved: io.Discard}
	if cfg.save != "" {
		file, openErr := os.OpenFile(cfg.save, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if openErr != nil {
			return nil, fmt.Errorf("-save needs a new file: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		c.saved = file
	}
	if err = c.inTurn(ctx); err == nil {
		err = c.together(ctx)
	}
	return c.results, err
}

// A campaign runs every round, and keeps the results.
type campaign struct {
	config

	mu              sync.Mutex // guards the rest
	progress, saved io.Writer
	results         []result
}

// trials yields the idle trials or the others, each with the number of its round.
func (c *campaign) trials(idle bool) iter.Seq2[int, pairing] {
	return func(yield func(int, pairing) bool) {
		for n := range c.runs {
			for _, p := range c.round(n) {
				if p.workload.idle == idle && !yield(n, p) {
					return
				}
			}
		}
	}
}

func (c *campaign) inTurn(ctx context.Context) error {
	for n, p := range c.trials(false) {
		if err := c.record(ctx, n, p); err != nil {
			return err
		}
	}
	return nil
}

// together overlaps the idle trials of all rounds.
func (c *campaign) together(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var delay time.Duration
	for n, p := range c.trials(true) {
		turn := time.After(delay)
		delay += idleGap
		group.Go(func() error {
			if _, err := receive(ctx, turn); err != nil {
				return err
			}
			return c.record(ctx, n, p)
		})
	}
	return group.Wait()
}

func (c *campaign) record(ctx context.Context, n int, p pairing) error {
	label := fmt.Sprintf("run %d of %d, %v on %v", n+1, c.runs, p.workload, p.system)
	r, err := measure(ctx, c.config, p)
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintf(c.progress, "%s: %s\n", label, summary(r))
	c.results = append(c.results, r)
	return json.NewEncoder(c.saved).Encode(r)
}
