package web

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

// durationBuckets are in seconds. They reach from an enqueue to a large bulk change.
var durationBuckets = []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60}

// requestMetrics has no label for the queue or the token, so that clients cannot add series.
type requestMetrics struct {
	count    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequestMetrics() requestMetrics {
	return requestMetrics{
		count: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "delayq_http_requests_total", Help: "HTTP requests that have ended.",
		}, []string{"method", "route", "status"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "delayq_http_request_duration_seconds", Help: "How long HTTP requests took, without long polls and event streams.",
			Buckets: durationBuckets,
		}, []string{"method", "route"}),
	}
}

func (m requestMetrics) observe(info httpapi.RequestInfo) {
	m.count.WithLabelValues(info.Method, info.Route, strconv.Itoa(info.Status)).Inc()
	if !info.LongLived {
		m.duration.WithLabelValues(info.Method, info.Route).Observe(info.Duration.Seconds())
	}
}
