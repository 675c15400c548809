//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// How many seats each job has. The first producer and the first watcher are never
// replaced, so that a leak has the whole run to show.
const (
	producers = 2
	watchers  = 2
	consumers = 3
)

// world is everything that a run starts.
type world struct {
	dir       string
	settings  settings
	actorSeed atomic.Uint64
	abort     context.CancelCauseFunc
	pulse     *pulse
	// release1 is the path of that release's program, or empty if the run does without.
	release1 string

	servers cluster.Servers
	seats   map[job][]*seat

	// The parent's own connection passes through no proxy.
	store     backend.Store
	journal   journal
	auditor   *workload.Auditor
	stopAudit func()
}

func (w *world) startServers(ctx context.Context) (err error) {
	switch s := w.settings; {
	case s.store == "redis":
		w.servers, err = cluster.StartRedis(ctx, w.dir, s.quota.Bytes, w.abort)
	case s.hasQuota():
		w.servers, err = cluster.StartEmbedded(ctx, w.dir, s.quota.Bytes, w.abort)
	default:
		w.servers, err = cluster.StartEtcd(ctx, w.dir, workload.Prefix, w.abort)
	}
	return err
}

// start brings up the parent's connection and the actors. The servers are running.
func (w *world) start(ctx context.Context) (err error) {
	if w.journal, err = createJournal(w.dir, "auditor"); err != nil {
		return err
	}
	if w.store, err = openStore(ctx, w.servers.URL(w.servers.Addresses())); err != nil {
		w.store = nil
		return err
	}
	audited := w.store
	if server, ok := w.servers.(*cluster.Embedded); ok {
		audited = server.WithSteadyWatch(w.store)
	}
	w.auditor = workload.NewAuditor(audited, w.journal.add)
	w.startAudit()
	if err := w.catchUpAudit(ctx); err != nil {
		return err
	}
	// A small store compacts unasked, so the checker could not tell if a watcher's gap is true.
	if !w.settings.hasQuota() {
		if err := w.addSeats(ctx, watcher, watchers); err != nil {
			return err
		}
	}
	if err := w.addSeats(ctx, consumer, consumers); err != nil {
		return err
	}
	if err := w.addSeats(ctx, producer, producers); err != nil {
		return err
	}
	_, err = w.pulse.await(ctx)
	return err
}

func (w *world) addSeats(ctx context.Context, job job, count int) error {
	for i := range count {
		links, err := cluster.NewLinks(w.servers.Addresses())
		if err != nil {
			return err
		}
		s := &seat{world: w, job: job, name: fmt.Sprintf("%s-%d", job, i), links: links}
		if job == consumer {
			s.takeover = takeovers[i]
		}
		w.seats[job] = append(w.seats[job], s)
		if err := s.fill(ctx, variant{}); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) startAudit() {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := w.auditor.Run(ctx); ctx.Err() == nil {
			w.abort(fmt.Errorf("the auditor stopped: %w", err))
		}
	}()
	w.stopAudit = func() {
		cancel()
		<-stopped
	}
}

// catchUpAudit returns once the auditor has recorded everything so far.
func (w *world) catchUpAudit(ctx context.Context) error {
	var revision int64
	err := cluster.Retry(ctx, func() (err error) {
		_, revision, err = w.store.Get(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return w.auditor.Await(ctx, revision)
}

// finish lets every task end and every watcher see it.
func (w *world) finish(ctx context.Context) error {
	if err := errors.Join(w.upgrade(ctx), w.dismiss(ctx, producer)); err != nil {
		return err
	}
	draining, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	if err := w.auditor.Drain(draining); err != nil {
		return err
	}
	if err := errors.Join(w.dismiss(ctx, consumer), w.dismiss(ctx, watcher)); err != nil {
		return err
	}
	for _, s := range w.seats[watcher] {
		last := workload.Actor{Name: s.name + ".last", Store: w.store, Log: w.journal.add}
		if err := last.CatchUp(ctx, s.name); err != nil {
			return fmt.Errorf("catch up %s: %w", s.name, err)
		}
	}
	return w.catchUpAudit(ctx)
}

func (w *world) dismiss(ctx context.Context, job job) error {
	for _, s := range w.seats[job] {
		if err := s.process.Terminate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// close stops whatever was started.
func (w *world) close() {
	for _, s := range w.everyone() {
		if s.process != nil {
			s.process.Kill()
		}
		s.links.Close()
	}
	if w.store != nil {
		w.stopAudit()
		_ = w.store.Close() // the servers are about to be killed
	}
	_ = w.journal.Close() // every write was checked
	w.servers.Close()
}

func (w *world) everyone() []*seat {
	return slices.Concat(w.seats[producer], w.seats[watcher], w.seats[consumer])
}

func (w *world) allLinks() (links cluster.Links) {
	for _, s := range w.everyone() {
		links = append(links, s.links...)
	}
	return links
}

// leader waits for a consumer to say that it leads.
func (w *world) leader(ctx context.Context) (*seat, error) {
	return w.awaitConsumer(ctx, "leads", func(s *seat) bool { return s.is(delayqueue.StatusLeader) })
}

func (w *world) awaitConsumer(ctx context.Context, what string, matches func(*seat) bool) (found *seat, err error) {
	err = cluster.Retry(ctx, func() error {
		i := slices.IndexFunc(w.seats[consumer], matches)
		if i < 0 {
			return errors.New("no consumer " + what)
		}
		found = w.seats[consumer][i]
		return nil
	})
	return found, err
}

// restore takes the store back to its last backup. The auditor first records all
// that any actor can have seen.
func (w *world) restore(ctx context.Context, store cluster.Store, backup int64) error {
	links := w.allLinks()
	links.Close()
	if err := w.catchUpAudit(ctx); err != nil {
		return err
	}
	w.stopAudit()
	resumed, err := store.Restore(ctx)
	if err != nil {
		return err
	}
	w.journal.add(history.Entry{Actor: "operator", At: time.Now(), Restore: &history.Restore{Snapshot: backup, Resumed: resumed}})
	w.auditor.Resume(resumed)
	w.startAudit()
	return links.Heal(ctx)
}
