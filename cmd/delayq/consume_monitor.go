package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/metrics"
)

// consumeMonitored serves metrics and probes until the consumer has drained.
func (a *app) consumeMonitored(ctx context.Context, cmd *cobra.Command, store backend.Store, c consumption) error {
	collector, err := metrics.New(store, metrics.Options{Prefix: a.prefix, Queues: []string{queueName(cmd)}})
	if err != nil {
		return err
	}
	server, err := c.listen.open(cmd)
	if err != nil {
		return err
	}
	defer server.Close()

	var status atomic.Value
	status.Store(delayqueue.StatusDisconnected)
	c.options.OnStatus = func(s delayqueue.ConsumerStatus) { status.Store(s) }
	server.Monitor(withBuildInfo(collector), func(context.Context) error {
		if s := status.Load(); s != delayqueue.StatusLeader && s != delayqueue.StatusStandby {
			return fmt.Errorf("the consumer is %s", s)
		}
		return nil
	})

	defer serveMonitor(cmd, server)()
	return a.consumeOn(ctx, cmd, collector.Store(), c)
}
