//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/cluster"
)

// seat is a place that one actor process after another fills. They share its
// links and its cursor. Only one fault at a time may replace the process.
type seat struct {
	world   *world
	job     job
	name    string
	links   cluster.Links
	process *cluster.Process
	// takeover is zero unless the seat is for a consumer that probes.
	takeover time.Duration
	variant  variant

	mu     sync.Mutex
	lives  []*life
	status delayqueue.ConsumerStatus
}

// variant is how a process differs from the usual one.
type variant struct {
	// skew is how far its clock is ahead.
	skew time.Duration
	// program is the path of another release's build.
	program string
}

// fill starts the next process, and returns once it has been heard from.
func (s *seat) fill(ctx context.Context, v variant) error {
	w := s.world
	s.variant = v
	s.mu.Lock()
	current := &life{job: s.job, name: fmt.Sprintf("%s.%d", s.name, len(s.lives))}
	s.lives, s.status = append(s.lives, current), ""
	s.mu.Unlock()

	heard := make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	process, err := cluster.Child[actorConfig]{
		Program: v.program, Role: actorRole,
		Config: actorConfig{
			Job: s.job, Name: current.name, Cursor: s.name, Directory: w.dir,
			URL:  w.servers.URL(s.links.Addresses()),
			Skew: v.skew, Takeover: s.takeover, Seed: w.actorSeed.Add(1), Rate: w.settings.rate / producers, Profile: w.settings.profile(),
		},
		Log:     filepath.Join(w.dir, current.name+".log"),
		OnLine:  func(line []byte) { s.receive(current, line); hear() },
		OnDeath: w.abort,
	}.Start()
	if err != nil {
		return err
	}
	s.process = process
	select {
	case <-heard:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *seat) receive(from *life, line []byte) {
	var n notice
	if err := json.Unmarshal(line, &n); err != nil {
		s.world.abort(fmt.Errorf("%s printed %q: %w", from.name, line, err))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case n.Start != nil:
		s.world.pulse.beat(*n.Start)
	case n.Sample != nil:
		n.Sample.Leading = s.status == delayqueue.StatusLeader
		from.samples = append(from.samples, *n.Sample)
	default:
		s.status = n.Status
	}
}

// kill replaces the process without warning.
func (s *seat) kill(ctx context.Context) error {
	s.process.Kill()
	return s.fill(ctx, variant{})
}

// restart replaces the process gently. A new consumer has joined when it returns.
func (s *seat) restart(ctx context.Context, v variant) error {
	if err := s.process.Terminate(ctx); err != nil {
		return err
	}
	if err := s.fill(ctx, v); err != nil || s.job != consumer {
		return err
	}
	return cluster.Retry(ctx, func() error {
		if s.is(delayqueue.StatusStandby) || s.is(delayqueue.StatusLeader) {
			return nil
		}
		return errors.New(s.name + " has not joined")
	})
}

func (s *seat) is(status delayqueue.ConsumerStatus) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status == status
}
