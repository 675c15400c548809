package metrics

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// otherQueues is the label past the limit. No queue can have that name.
const otherQueues = "(other)"

// activity counts what this process does. It reads that off the changes which the
// store applies, so it sees consumers, receivers and recoveries alike.
type activity struct {
	prefix                       string
	lateness, runTime            *prometheus.HistogramVec
	attempts, locks, storeErrors *prometheus.CounterVec

	mu     sync.Mutex
	queues map[string]layout.Keys // those that have a label of their own
}

func newActivity(prefix string, queues []string) *activity {
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"queue"})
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
		queues:      make(map[string]layout.Keys),
	}
	// A series that begins at zero shows its first rise.
	for _, cause := range storeFaults {
		a.storeErrors.WithLabelValues(cause.label)
	}
	for _, name := range queues {
		a.queueOf(layout.Queues(prefix).Key(name))
	}
	return a
}

func (a *activity) collectors() []prometheus.Collector {
	return []prometheus.Collector{a.lateness, a.runTime, a.attempts, a.locks, a.storeErrors}
}

// applied counts a change if it starts or ends an attempt.
func (a *activity) applied(change backend.Change) {
	if len(change.Writes) == 0 {
		return
	}
	queue, keys := a.queueOf(change.Writes[0].Key)
	find := func(op backend.Op, folder layout.Folder) ([]byte, bool) {
		i := slices.IndexFunc(change.Writes, func(w backend.Write) bool { return w.Op == op && strings.HasPrefix(w.Key, string(folder)) })
		if i < 0 || queue == "" {
			return nil, false
		}
		return change.Writes[i].Value, true
	}
	if value, ok := find(backend.OpPut, keys.Run); ok {
		if _, wasWaiting := find(backend.OpDelete, keys.Due.Folder); wasWaiting {
			a.started(queue, layout.DecodeClaim(value))
		}
	} else if _, wasRunning := find(backend.OpDelete, keys.Run); wasRunning {
		value, _ := find(backend.OpPut, keys.Task)
		a.ended(queue, value)
	}
}

func (a *activity) started(queue string, claim layout.Claim) {
	a.lateness.WithLabelValues(queue).Observe(max(0, claim.Started.Std().Sub(claim.Due.Std())).Seconds())
}

func (a *activity) ended(queue string, value []byte) {
	record, err := layout.DecodeRecord(value)
	if err != nil || len(record.History) == 0 || record.Event == layout.Replaced {
		return
	}
	last := record.History[len(record.History)-1]
	a.attempts.WithLabelValues(queue, string(last.Outcome)).Inc()
	if last.Outcome != layout.OutcomeLost && last.Outcome != layout.OutcomeExpired { // how long those ran is not known
		a.runTime.WithLabelValues(queue).Observe(max(0, last.Ended.Std().Sub(last.Started.Std())).Seconds())
	}
}

// queueOf returns the label and the keys of a key's queue, or no label if it has none.
func (a *activity) queueOf(key string) (string, layout.Keys) {
	path, ok := layout.Queues(a.prefix).Name(key)
	if !ok {
		return "", layout.Keys{}
	}
	name, _, _ := strings.Cut(path, "/")
	a.mu.Lock()
	defer a.mu.Unlock()
	keys, known := a.queues[name]
	if known {
		return name, keys
	}
	if keys = layout.NewKeys(a.prefix, name); len(a.queues) >= maxQueues {
		return otherQueues, keys
	}
	a.queues[name] = keys
	for _, outcome := range []layout.Outcome{layout.OutcomeSucceeded, layout.OutcomeFailed, layout.OutcomeLost} {
		a.attempts.WithLabelValues(name, string(outcome))
	}
	return name, keys
}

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
