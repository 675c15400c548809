package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/delayq/delayq/delayqueue/outbox"
)

var (
	outboxUp      = prometheus.NewDesc("delayq_outbox_up", "1 if the database answered the count of the outbox's rows.", nil, nil)
	outboxWaiting = prometheus.NewDesc("delayq_outbox_waiting_rows", "Committed rows that a relay has yet to move.", nil, nil)
	outboxFailed  = prometheus.NewDesc("delayq_outbox_failed_rows", "Rows that a relay could not apply.", nil, nil)
	outboxOldest  = prometheus.NewDesc("delayq_outbox_oldest_waiting_seconds", "The time since the oldest waiting row was inserted, or 0.", nil, nil)
)

// NewOutbox returns a collector that counts the waiting and the failed rows of an outbox. To register
// the collectors of several databases, give each a label with [prometheus.WrapRegistererWith].
//
// Each scrape makes one query, and waits up to eight seconds for the answer. If the query fails,
// delayq_outbox_up is 0 and the other gauges are absent.
func NewOutbox(table *outbox.Table) prometheus.Collector {
	return &outboxCollector{stats: table.Stats}
}

type outboxCollector struct {
	stats func(context.Context) (outbox.Stats, error)
	// scrapes that overlap share one query.
	scrapes singleflight.Group
}

func (c *outboxCollector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{outboxUp, outboxWaiting, outboxFailed, outboxOldest} {
		ch <- desc
	}
}

func (c *outboxCollector) Collect(ch chan<- prometheus.Metric) {
	answer, err, _ := c.scrapes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
		defer cancel()
		return c.stats(ctx)
	})
	gauge := func(desc *prometheus.Desc, value float64) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	if gauge(outboxUp, flag(err == nil)); err != nil {
		return
	}
	stats := answer.(outbox.Stats)
	gauge(outboxWaiting, float64(stats.Waiting))
	gauge(outboxFailed, float64(stats.Failed))
	gauge(outboxOldest, stats.OldestAge.Seconds())
}
