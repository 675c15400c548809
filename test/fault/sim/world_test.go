package sim_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

const (
	lease          = 2 * time.Second
	cursor         = "audit"
	tasksPerSecond = 4
)

// The places in a world, each of which has one process at a time.
const (
	producer = iota
	watcher
	firstConsumer
	places = firstConsumer + 3
)

// world is one simulation. Only the goroutine that made it may use it.
type world struct {
	t       *testing.T
	dice    *rand.Rand
	profile workload.Profile
	store   *memory.Store
	// served is what the processes' links lead to: the store, or a wrapper around it.
	served  backend.Store
	auditor *workload.Auditor
	referee *referee
	// kinds are what each new consumer is chosen from.
	kinds []kind

	processes [places]*process
	started   int
	// running counts every goroutine but the auditor's, and late the writes that
	// have outlived their callers.
	running, late sync.WaitGroup

	mu      sync.Mutex
	entries []history.Entry
}

// process is one life of an actor.
type process struct {
	kind
	link        *link
	stop        context.CancelFunc
	done        chan struct{}
	dead, leads atomic.Bool
	// doom is the stage at which it is to crash, if any.
	doom atomic.Value
}

// kill ends a process as far as the store and the history can tell.
func (p *process) kill() {
	p.dead.Store(true)
	p.link.set(cut)
	p.stop()
}

// set changes the weather of a process that is alive.
func (p *process) set(w weather) {
	if !p.dead.Load() {
		p.link.set(w)
	}
}

func (w *world) log(entry history.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.entries = append(w.entries, entry)
}

// start puts a new process in a place.
func (w *world) start(place int, skew time.Duration) {
	ctx, stop := context.WithCancel(context.WithValue(w.t.Context(), ownContext{}, true))
	seed := w.dice.Uint64()
	p := &process{link: &link{Store: w.served, late: &w.late, dice: rand.New(rand.NewPCG(seed, 0))}, stop: stop, done: make(chan struct{})}
	w.processes[place] = p
	w.started++
	actor := workload.Actor{Name: fmt.Sprint("p", w.started), Store: p.link, Skew: skew, Seed: seed, Profile: w.profile, Log: func(entry history.Entry) {
		if !p.dead.Load() {
			w.log(entry)
		}
	}}
	if place >= firstConsumer {
		p.kind = w.kinds[seed%uint64(len(w.kinds))]
	}
	if p.release1 {
		actor.Store = release1{p.link}
		actor.Profile.Counters, actor.Profile.NoOutput = 0, true // it has no OnSuccess, Checkpoint or SetResult
	}
	w.referee.add(actor.Name, &p.link.health)
	p.link.applied = func(write backend.Write, revision int64) { w.referee.see(actor.Name, write, revision) }
	w.running.Go(func() {
		defer close(p.done)
		if err := p.play(ctx, place, actor); err != nil {
			w.t.Errorf("%s: %v", actor.Name, err)
		}
	})
}

func (p *process) play(ctx context.Context, place int, actor workload.Actor) error {
	switch place {
	case producer:
		return actor.Produce(ctx, tasksPerSecond, new(workload.Load))
	case watcher:
		return actor.Watch(ctx, cursor)
	default:
		return actor.Consume(ctx, workload.ConsumeOptions{
			Lease: lease, Takeover: p.takeover, Concurrency: p.concurrency,
			OnStatus: func(status delayqueue.ConsumerStatus) { p.leads.Store(status == delayqueue.StatusLeader) },
			Crash: func(stage workload.Stage) {
				if p.doom.Load() == stage {
					p.kill()
				}
			},
		})
	}
}

// leader returns a consumer that believes that it leads, or else the first.
func (w *world) leader() *process {
	for _, p := range w.processes[firstConsumer:] {
		if p.leads.Load() {
			return p
		}
	}
	return w.processes[firstConsumer]
}

func newWorld(t *testing.T, seed uint64, profile workload.Profile) *world {
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() }) // it never fails
	w := &world{t: t, dice: rand.New(rand.NewPCG(seed, 0)), profile: profile, store: store, served: store, kinds: []kind{{}}}
	w.referee = &referee{t: t, health: make(map[string]*health), owners: make(map[string]string)}
	w.auditor = workload.NewAuditor(store, w.log)
	return w
}

// run runs the workload for as long as injectFaults takes, and returns its history.
func (w *world) run(injectFaults func()) []history.Entry {
	auditing, stopAuditing := context.WithCancel(w.t.Context())
	audited := make(chan error)
	go func() { audited <- w.auditor.Run(auditing) }()
	for place := range places {
		w.start(place, 0)
	}
	injectFaults()
	w.finish()
	stopAuditing()
	if err := <-audited; err != nil {
		w.t.Error(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.entries
}

// finish heals everything, drains the queue and lets the watcher catch up.
func (w *world) finish() {
	for place, p := range w.processes {
		if p.set(fair); place < firstConsumer {
			p.stop()
			<-p.done
		}
	}
	time.Sleep(2 * callTimeout) // for the writes that a stalled link still holds

	// Well short of a full sweep, so that a lost wake-up shows as a task left over.
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	if err := w.auditor.Drain(ctx); err != nil {
		w.t.Error(err)
	}
	for _, p := range w.processes {
		p.stop()
	}
	w.running.Wait()
	w.late.Wait()
	if err := (workload.Actor{Name: "last", Store: w.store, Log: w.log}).CatchUp(w.t.Context(), cursor); err != nil {
		w.t.Error(err)
	}
	time.Sleep(time.Nanosecond) // until the auditor is idle
}
