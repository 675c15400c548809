//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// pastLease is long enough for a silent consumer to lose its lease.
const pastLease = consumerLease + time.Second

// target is what a fault takes hold of. Two faults overlap only if theirs differ.
type target int

const (
	onConsumers target = 1 << iota
	onClients
	onLinks
	onServers
	onEverything = onConsumers | onClients | onLinks | onServers
)

// injection breaks something, and returns when the cause is gone.
type injection func(context.Context, *rand.Rand) error

type fault struct {
	name   string
	target target
	inject injection
}

func (w *world) faults() []fault {
	faults := []fault{
		{"kill-leader", onConsumers, w.killLeader},
		{"freeze-leader", onConsumers, w.freezeLeader},
		{"crash-claimed", onConsumers, w.crashAt(workload.Claimed)},
		{"crash-working", onConsumers, w.crashAt(workload.Working)},
		{"crash-finished", onConsumers, w.crashAt(workload.Finished)},
		{"rolling-restart", onConsumers, w.rollConsumers},
		{"kill-producer", onClients, w.killLast(producer)},
		{"cut-links", onLinks, w.spoilLinks(cluster.Links.Close)},
		{"stall-links", onLinks, w.spoilLinks(func(l cluster.Links) { l.Delay(time.Hour) })},
		{"delay-links", onLinks, w.spoilLinks(func(l cluster.Links) { l.Delay(200 * time.Millisecond) })},
		{"drop-replies", onLinks, w.spoilLinks(cluster.Links.DropReplies)},
		{"revoke-leases", onServers, w.revokeLeases},
	}
	// A run with a quota gets no more. Its checks need true clocks, and its auditor must
	// never be cut off from a store that compacts unasked.
	store, canBreak := w.servers.(cluster.Store)
	if !canBreak || w.settings.hasQuota() {
		return faults
	}
	faults = append(faults, []fault{
		{"skew-consumer", onConsumers, w.skewConsumer},
		{"skew-producer", onClients, w.skewProducer},
		{"kill-watcher", onClients, w.killLast(watcher)},
		{"compaction", onServers | onLinks, w.compact(store)},
		{store.Setback(), onEverything, w.backUpAndRestore(store)},
	}...)
	if w.release1 != "" {
		faults = append(faults, fault{release1Fault, onConsumers, w.downgrade})
	}
	for _, f := range store.Faults() {
		faults = append(faults, fault{f.Name, onServers, f.Inject})
	}
	return faults
}

func (w *world) killLeader(ctx context.Context, _ *rand.Rand) error {
	leader, err := w.leader(ctx)
	if err != nil {
		return err
	}
	return leader.kill(ctx)
}

func (w *world) freezeLeader(ctx context.Context, _ *rand.Rand) error {
	leader, err := w.leader(ctx)
	if err != nil {
		return err
	}
	leader.process.Signal(syscall.SIGSTOP)
	cluster.Sleep(ctx, pastLease)
	leader.process.Signal(syscall.SIGCONT)
	return nil
}

// crashAt arms every consumer, since the lead may move before one reaches the stage.
// They share one ticket, since those that spread the work can reach it together.
func (w *world) crashAt(stage workload.Stage) injection {
	return func(ctx context.Context, _ *rand.Rand) error {
		folder, err := os.MkdirTemp(w.dir, "ticket")
		if err != nil {
			return err
		}
		ticket := filepath.Join(folder, string(stage))
		if err := os.WriteFile(ticket, nil, 0o600); err != nil {
			return err
		}
		for _, s := range w.seats[consumer] {
			s.process.ExpectExit(true)
			s.process.Tell(ticket)
		}
		crashed, err := w.awaitConsumer(ctx, "has crashed", func(s *seat) bool { return s.process.Exited() })
		if err != nil {
			return err
		}
		for _, s := range w.seats[consumer] {
			s.process.ExpectExit(false)
		}
		return crashed.fill(ctx, variant{})
	}
}

func (w *world) rollConsumers(ctx context.Context, _ *rand.Rand) error {
	return restartEach(ctx, w.seats[consumer])
}

// skewConsumer restarts the others after the skewed one, which makes it the leader.
func (w *world) skewConsumer(ctx context.Context, random *rand.Rand) error {
	skewed, others := w.seats[consumer][0], w.seats[consumer][1:]
	if err := skewed.restart(ctx, variant{skew: randomSkew(random)}); err != nil {
		return err
	}
	if err := restartEach(ctx, others); err != nil {
		return err
	}
	cluster.Sleep(ctx, 2*time.Second)
	return skewed.restart(ctx, variant{})
}

func (w *world) skewProducer(ctx context.Context, random *rand.Rand) error {
	skewed := w.last(producer)
	if err := skewed.restart(ctx, variant{skew: randomSkew(random)}); err != nil {
		return err
	}
	cluster.Sleep(ctx, 2*time.Second)
	return skewed.restart(ctx, variant{})
}

func (w *world) killLast(job job) injection {
	return func(ctx context.Context, _ *rand.Rand) error { return w.last(job).kill(ctx) }
}

// spoilLinks harms the leader's links, everyone's, or half of all links, for a
// time that may or may not outlast a lease.
func (w *world) spoilLinks(spoil func(cluster.Links)) injection {
	return func(ctx context.Context, random *rand.Rand) error {
		links := w.allLinks()
		switch random.IntN(3) {
		case 0:
			leader, err := w.leader(ctx)
			if err != nil {
				return err
			}
			links = leader.links
		case 1:
			random.Shuffle(len(links), func(i, j int) { links[i], links[j] = links[j], links[i] })
			links = links[:len(links)/2]
		}
		spoil(links)
		cluster.Sleep(ctx, between(random, time.Second, pastLease))
		return links.Heal(ctx)
	}
}

// compact drops history right behind the auditor. It races the other watches, and
// overtakes that of a watcher which is cut off meanwhile.
func (w *world) compact(store cluster.Store) injection {
	return func(ctx context.Context, _ *rand.Rand) error {
		cutOff := w.last(watcher).links
		cutOff.Close()
		for range 20 {
			if err := store.Compact(ctx, w.auditor.Compactable()); err != nil {
				return err
			}
			cluster.Sleep(ctx, 100*time.Millisecond)
		}
		return cutOff.Heal(ctx)
	}
}

func (w *world) revokeLeases(ctx context.Context, _ *rand.Rand) error {
	return cluster.Retry(ctx, func() error {
		leases, err := workload.Leases(ctx, w.store)
		if err != nil {
			return err
		}
		for _, lease := range leases {
			if err := w.auditor.Revoke(ctx, lease); err != nil {
				return err
			}
		}
		return nil
	})
}

// backUpAndRestore loses the second of work that follows the backup.
func (w *world) backUpAndRestore(store cluster.Store) injection {
	return func(ctx context.Context, _ *rand.Rand) error {
		backup, err := store.Backup(ctx)
		if err != nil {
			return err
		}
		cluster.Sleep(ctx, time.Second)
		return w.restore(ctx, store, backup)
	}
}

func (w *world) last(job job) *seat { return w.seats[job][len(w.seats[job])-1] }

func restartEach(ctx context.Context, seats []*seat) error {
	for _, s := range seats {
		if err := s.restart(ctx, variant{}); err != nil {
			return err
		}
	}
	return nil
}

func randomSkew(random *rand.Rand) time.Duration {
	skew := between(random, time.Second, 4*time.Second)
	if random.IntN(2) == 0 {
		return -skew
	}
	return skew
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
