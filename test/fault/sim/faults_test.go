package sim_test

import (
	"time"

	"github.com/delayq/delayq/test/fault/internal/workload"
)

// A fault takes up to a few seconds. Bad weather on one link lasts until that
// link's next fault, so it overlaps the others.
type fault func(*world)

var allFaults = append([]fault{(*world).skewAClock}, faultsWithTrueClocks...)

var faultsWithTrueClocks = []fault{
	func(w *world) { w.restart(w.anyPlace(), 0) },
	func(w *world) { w.processes[w.anyPlace()].set(w.anyWeather()) },
	(*world).storm,
	(*world).storm,
	(*world).crashInAnAttempt,
	(*world).killEveryConsumer,
	(*world).rollConsumers,
	(*world).revokeLeases,
	func(w *world) { w.store.Compact(w.auditor.Compactable()) },
}

// leaderFaults are added in the seeds with takeover.
var leaderFaults = []fault{
	func(w *world) { w.leader().link.freeze(w.upTo(2 * lease)) },
	func(w *world) { w.leader().link.freeze(w.upTo(lease / 2)) },
	func(w *world) { w.spoilLeadersLink(cut) },
	func(w *world) { w.spoilLeadersLink(stalled) },
	func(w *world) { w.spoilLeadersLink(slow) },
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.dice.Int64N(int64(d))) }
func (w *world) anyPlace() int                      { return w.dice.IntN(places) }
func (w *world) anyWeather() weather                { return weather(w.dice.IntN(int(stalled) + 1)) }

// injectOneOf waits for up to a second, and injects a fault.
func (w *world) injectOneOf(faults []fault) {
	time.Sleep(w.upTo(time.Second))
	faults[w.dice.IntN(len(faults))](w)
}

func (w *world) skewAClock() { w.restart(w.anyPlace(), w.upTo(10*time.Second)-5*time.Second) }

func (w *world) restart(place int, skew time.Duration) {
	w.processes[place].kill()
	w.start(place, skew)
}

// storm gives every link the same weather for a while, as a fault of the store does.
func (w *world) storm() {
	bad := w.anyWeather()
	for _, p := range w.processes {
		p.set(bad)
	}
	time.Sleep(w.upTo(2 * lease))
	if w.dice.IntN(2) == 0 {
		w.store.Compact(w.auditor.Compactable())
	}
	for _, p := range w.processes {
		p.set(fair)
	}
}

func (w *world) spoilLeadersLink(bad weather) {
	leader := w.leader()
	leader.set(bad)
	time.Sleep(w.upTo(2 * lease))
	leader.set(fair)
}

func (w *world) crashInAnAttempt() {
	stage := []workload.Stage{workload.Claimed, workload.Working, workload.Finished}[w.dice.IntN(3)]
	for _, p := range w.processes[firstConsumer:] {
		p.doom.Store(stage)
	}
	time.Sleep(lease)
	for place := firstConsumer; place < places; place++ {
		if w.processes[place].doom.Store(workload.Stage("")); w.processes[place].dead.Load() {
			w.start(place, 0)
		}
	}
}

func (w *world) killEveryConsumer() {
	for _, p := range w.processes[firstConsumer:] {
		p.kill()
	}
	time.Sleep(w.upTo(2 * lease))
	for place := firstConsumer; place < places; place++ {
		w.start(place, 0)
	}
}

func (w *world) rollConsumers() {
	for place := firstConsumer; place < places; place++ {
		w.processes[place].stop()
		w.start(place, 0)
		time.Sleep(w.upTo(time.Second / 2))
	}
}

func (w *world) revokeLeases() {
	leases, err := workload.Leases(w.t.Context(), w.store)
	for _, lease := range leases {
		if err == nil && w.dice.IntN(2) == 0 {
			err = w.auditor.Revoke(w.t.Context(), lease)
		}
	}
	if err != nil {
		w.t.Error(err)
	}
}
