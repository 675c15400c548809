package metrics

import (
	"errors"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/observe"
)

// otherQueues is the label past the limit. No queue can have that name.
const otherQueues = "(other)"

var secondsBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800}

// activity counts what this process does.
type activity struct {
	prefix                       string
	lateness, runTime            *prometheus.HistogramVec
	attempts, locks, storeErrors *prometheus.CounterVec
	rules                        *ruleActivity

	mu     sync.Mutex
	queues map[string]bool // those that have a label of their own
}

func newActivity(prefix string, queues []string) *activity {
	histogram := func(name, help string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: secondsBuckets}, []string{"queue"})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	a := &activity{
		prefix:      prefix,
		lateness:    histogram("delayq_lateness_seconds", "Time from an attempt's due time to its claim."),
		runTime:     histogram("delayq_run_seconds", "Time from an attempt's claim to its end."),
		attempts:    counter("delayq_attempts_total", "Attempts that have ended.", "queue", "outcome"),
		locks:       counter("delayq_lock_tries_total", "Tries for a lock, which was taken or was held already.", "result"),
		storeErrors: counter("delayq_store_errors_total", "Calls that the store failed.", "cause"),
		rules:       newRuleActivity(),
		queues:      make(map[string]bool),
	}
	// A series that begins at zero shows its first rise.
	for _, cause := range storeFaults {
		a.storeErrors.WithLabelValues(cause.label)
	}
	for _, name := range queues {
		a.labelOf(name)
	}
	return a
}

func (a *activity) collectors() []prometheus.Collector {
	return []prometheus.Collector{a.lateness, a.runTime, a.attempts, a.locks, a.storeErrors, a.rules.started, a.rules.lateness}
}

// observe has a queue's attempts counted, if it is under the prefix.
func (a *activity) observe(queue *observe.Queue) {
	if queue.Prefix == a.prefix {
		queue.Add(queueActivity{a, a.labelOf(queue.Name)})
	}
}

// labelOf returns a queue's label, and gives it one of its own if any is left.
func (a *activity) labelOf(queue string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.queues[queue] {
		return queue
	}
	if len(a.queues) >= maxQueues {
		return otherQueues
	}
	a.queues[queue] = true
	for _, outcome := range []layout.Outcome{layout.OutcomeSucceeded, layout.OutcomeFailed, layout.OutcomeLost} {
		a.attempts.WithLabelValues(queue, string(outcome))
	}
	return queue
}

// queueActivity is the [observe.Observer] of one queue.
type queueActivity struct {
	*activity
	label string
}

func (q queueActivity) AttemptStarted(claim layout.Claim) {
	q.lateness.WithLabelValues(q.label).Observe(secondsBetween(claim.Due, claim.Started))
	q.rules.attemptStarted(q.label, claim)
}

func (q queueActivity) AttemptEnded(attempt layout.Attempt) {
	q.attempts.WithLabelValues(q.label, string(attempt.Outcome)).Inc()
	if attempt.Outcome != layout.OutcomeLost && attempt.Outcome != layout.OutcomeExpired { // how long those ran is not known
		q.runTime.WithLabelValues(q.label).Observe(secondsBetween(attempt.Started, attempt.Ended))
	}
}

func secondsBetween(from, to layout.Time) float64 { return max(0, to.Std().Sub(from.Std())).Seconds() }

// storeFaults are tried in order. The other errors are answers and not faults.
var storeFaults = []struct {
	err   error
	label string
}{
	{backend.ErrOutcomeUnknown, "outcome_unknown"},
	{backend.ErrUnavailable, "unavailable"},
	{backend.ErrFull, "full"},
	{backend.ErrDenied, "denied"},
	{backend.ErrLeaseLost, "lease_lost"},
}

// failed counts an error if it is a fault of the store, and returns it.
func (a *activity) failed(err error) error {
	for _, fault := range storeFaults {
		if errors.Is(err, fault.err) {
			a.storeErrors.WithLabelValues(fault.label).Inc()
			break
		}
	}
	return err
}
