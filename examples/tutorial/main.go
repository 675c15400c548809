// This service sends reminders by mail, each at the time that was asked for.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/metrics"
)

func main() {
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8080"))
	if err == nil {
		err = run(context.Background(), cmp.Or(os.Getenv("DELAYQ_STORE"), "etcd://127.0.0.1:2379"), listener)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, storeURL string, listener net.Listener) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	store, err := etcd.Open(ctx, storeURL)
	if err != nil {
		return err
	}
	defer store.Close()
	collector, err := metrics.New(store, metrics.Options{Queues: []string{"reminders"}})
	if err != nil {
		return err
	}
	q, err := delayqueue.New(collector.Store(), "reminders", delayqueue.Options{Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer q.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(collector)
	mux := routes(q)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	err = consume(ctx, q)
	return errors.Join(err, server.Shutdown(context.Background()))
}
