package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

// probeTimeout bounds one check of readiness.
const probeTimeout = 2 * time.Second

// Expose adds a route that needs no token.
func (s *Server) Expose(pattern string, handler http.Handler) {
	if s.options.Tokens == nil && s.options.Address.Loopback() {
		handler = httpapi.Guard(handler, nil)
	}
	s.mux.Handle(pattern, handler)
}

// Protect adds a route that needs a token, if the server has any. [httpapi.Guard] says which
// rights that token must have.
func (s *Server) Protect(pattern string, handler http.Handler) {
	if s.options.Tokens != nil {
		handler = s.options.Tokens.Guard(handler)
	}
	s.Expose(pattern, handler)
}

// Monitor adds /metrics; /healthz, which succeeds while the process lives; and
// /readyz, which answers 503 while ready fails. Anyone may read that error.
func (s *Server) Monitor(collector prometheus.Collector, ready func(context.Context) error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(s.metrics.count, s.metrics.duration)
	s.Protect("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	s.Expose("GET /healthz", probe(func(context.Context) error { return nil }))
	s.Expose("GET /readyz", probe(ready))
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		w.Header().Set("Cache-Control", "no-store")
		if err := check(ctx); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
