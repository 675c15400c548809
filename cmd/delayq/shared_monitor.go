package main

import "github.com/prometheus/client_golang/prometheus"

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
