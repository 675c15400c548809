package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
	"github.com/delayq/delayq/delayqueue/metrics"
	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/delayqueue/outbox/pgxoutbox"
)

// relayCommand is one run of outbox relay.
type relayCommand struct {
	database databaseFlag
	options  outbox.RelayOptions
	listen   web.Flags

	// storeDialled says that a call on the store no longer waits for its first answer.
	storeDialled atomic.Bool
	warnOfStore  sync.Once
}

func newOutboxRelay(a *app) *cobra.Command {
	var r relayCommand
	cmd := &cobra.Command{
		Use:   "relay",
		Short: "Move committed rows to their queues, until interrupted",
		Long: `Move committed rows to their queues, until interrupted. Run it on any number of
replicas: one works, and the others wait to take over.

The database must answer at the start. After that, if the database or the store is
down, the relay waits for it, and the rows stay where they are.`,
		Example: `  delayq outbox relay --database postgres://shop@db.example/shop
  delayq outbox relay --lease 3s --listen :7422`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := r.listen.Check(); err != nil {
				return err
			}
			r.options.Prefix, r.options.Logger = a.prefix, stderr.Logger(cmd)
			err := r.database.with(cmd, func(ctx context.Context, d outboxDatabase) error {
				r.options.Logger.Info("connected to the database", "dialect", d.dialect)
				return connect.WithWaiting(ctx, storeURL(cmd), r.noteDial, func(ctx context.Context, store backend.Store) error {
					return r.run(ctx, cmd, d, store)
				})
			})
			if cmd.Context().Err() != nil {
				return nil // being told to stop is no failure, even while it connects
			}
			return err
		},
	}
	r.database.add(cmd)
	flags := cmd.Flags()
	flags.Var(parse.Into(&r.options.Lease, parse.PositiveDuration), "lease", "the `DURATION` from a crash until another relay takes over (default 10s)")
	flags.Var(parse.Into(&r.options.Poll, parse.PositiveDuration), "poll", "the `DURATION` between an idle relay's looks for rows (default 1s, or 2s on PostgreSQL)")
	flags.Var(parse.Into(&r.options.Retention, parse.PositiveDuration), "retention", "keep a task that a row has cancelled for a `DURATION` (default: the queue's, or 24h)")
	flags.Var(parse.Into(&r.options.KeepOnce, parse.PositiveDuration), "keep-once", "keep the records of outbox.Once for a `DURATION` (default 7d)")
	r.listen.Add(cmd, monitorUsage)
	return cmd
}

func (r *relayCommand) run(ctx context.Context, cmd *cobra.Command, d outboxDatabase, store backend.Store) error {
	if r.listen.Address != "" {
		server, err := r.listen.Open(cmd)
		if err != nil {
			return err
		}
		defer server.Close()
		server.Monitor(withBuildInfo(metrics.NewOutbox(d.table)), func(ctx context.Context) error { return r.ready(ctx, d, store) })
		defer server.ServeInBackground(ctx)()
	}
	if d.dialect == outbox.Postgres {
		r.options.Listen = pgxoutbox.Listen(d.db)
	}
	return d.table.Relay(ctx, store, r.options)
}

func (r *relayCommand) noteDial(err error) {
	r.storeDialled.Store(err == nil)
	if errors.Is(err, backend.ErrUnavailable) {
		r.warnOfStore.Do(func() { r.options.Logger.Warn("waiting for the store; the rows stay where they are", "err", err) })
	}
}

// ready leaves the causes out of its errors, since they would name addresses.
func (r *relayCommand) ready(ctx context.Context, d outboxDatabase, store backend.Store) error {
	if d.db.PingContext(ctx) != nil {
		return errors.New("the database does not answer")
	}
	if !r.storeDialled.Load() {
		return errStoreSilent
	}
	return probeStore(ctx, store)
}
