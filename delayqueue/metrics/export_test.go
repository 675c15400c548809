package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/delayqueue/outbox"
)

// NewOutboxOf is [NewOutbox] with a function in place of the database.
func NewOutboxOf(stats func(context.Context) (outbox.Stats, error)) prometheus.Collector {
	return &outboxCollector{stats: stats}
}
