package main

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/backend"
)

// withBuildInfo adds delayq_build_info to a collector's metrics.
func withBuildInfo(collector prometheus.Collector) prometheus.Collector {
	b := thisBuild()
	info := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "delayq_build_info", Help: "Always 1. Its labels describe the build of delayq.",
		ConstLabels: prometheus.Labels{"version": b.Version, "commit": b.Commit, "goversion": b.Go},
	})
	info.Set(1)
	registry := prometheus.NewRegistry() // which is itself a collector
	registry.MustRegister(collector, info)
	return registry
}

// monitorUsage describes --listen for a command that serves only metrics and probes.
const monitorUsage = "serve /metrics, /healthz and /readyz on an `ADDRESS` such as :7421"

// errStoreSilent is for /readyz, which anyone may read. The cause would name the store's address.
var errStoreSilent = errors.New("the store does not answer")

func probeStore(ctx context.Context, store backend.Store) error {
	if _, _, err := store.Get(ctx); err != nil {
		return errStoreSilent
	}
	return nil
}
