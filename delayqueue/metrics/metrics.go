// Package metrics reports on queues to Prometheus.
//
// Counters and histograms tell what this process has done, so sum them over the
// replicas. Gauges tell what is in the store, and are the same from each.
package metrics

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// The most values that a label takes. No label holds a task's ID, kind, group or error.
const (
	maxQueues = 100
	maxNames  = 1000 // of schedules, of cursors, and of rules
)

// Options are a [Collector]'s settings. The zero value is the default.
type Options struct {
	// Prefix is as in [delayqueue.Options].
	Prefix string
	// Queues are the queues that each scrape reads. The default is the first hundred
	// in the store.
	Queues []string
}

// Collector is a [prometheus.Collector] for the queues and locks in a store.
type Collector struct {
	observed *observedStore
	activity *activity
	survey   *survey
}

// New returns a collector. It does not touch the store until it is scraped.
func New(store backend.Store, options Options) (*Collector, error) {
	prefix, err := limit.Prefix(options.Prefix)
	if store == nil {
		err = fmt.Errorf("%w: the store is nil", delayqueue.ErrInvalid)
	}
	for _, name := range options.Queues {
		if err == nil {
			err = limit.Name("queue", name)
		}
	}
	if err != nil {
		return nil, &delayqueue.Error{Op: "collect metrics", Err: err}
	}
	activity := newActivity(prefix, options.Queues)
	observed := &observedStore{Store: store, activity: activity}
	return &Collector{observed, activity, newSurvey(observed, prefix, options.Queues)}, nil
}

// Store returns the store to open queues and take locks on. The counters and
// histograms see only what goes through it. A store that wraps it must pass on
// the context of each Commit, or one derived from it.
func (c *Collector) Store() backend.Store { return c.observed }

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	for _, collector := range c.activity.collectors() {
		collector.Describe(ch)
	}
	for _, desc := range surveyed {
		ch <- desc
	}
}

// Collect implements [prometheus.Collector]. It reads the store for up to eight
// seconds, and reports a failure as delayq_scrape_complete 0. If the store does not
// answer within three seconds, delayq_store_up is 0 too.
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	c.survey.collect(ch)
	for _, collector := range c.activity.collectors() {
		collector.Collect(ch)
	}
}
