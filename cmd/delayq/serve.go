package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/cmd/delayq/internal/web"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/dashboard"
	"github.com/delayq/delayq/delayqueue/httpapi"
	"github.com/delayq/delayq/delayqueue/metrics"
)

func newServe(a *app) *cobra.Command {
	var (
		listen = web.Flags{Address: "127.0.0.1:7420"}
		source storeFlags
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API and the dashboard, and run a store if none is given",
		Long: `Serve the HTTP API, the dashboard, /metrics, /healthz and /readyz, until interrupted.

Given --store or DELAYQ_STORE, it keeps no state, and several may share that store.
Otherwise it also runs a durable etcd for the other commands to use. That has no
login, so it listens only on loopback. It compacts and defragments itself.

To listen off loopback it needs --token-file, and --embedded if no store is given.

Each flag has a variable: DELAYQ_ and its name in capitals, with _ for -, such as
DELAYQ_DATA_DIR. A flag wins over its variable.`,
		Annotations: map[string]string{env.AllFlags: "true"},
		Example: `  delayq serve
  delayq serve --data-dir ./data --history 7d --quota 8GiB
  delayq serve --store etcd://10.0.0.5:2379 --listen :7420 --token-file tokens`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := source.check(cmd, listen.Address); err != nil {
				return err
			}
			if !listen.Address.Loopback() && listen.TokenFile == "" {
				return failure.Invalid("other machines can reach %s, so give --token-file; make one with: openssl rand -hex 32 > tokens", listen.Address)
			}
			server, err := listen.Open(cmd)
			if err != nil {
				return err
			}
			defer server.Close()
			return source.with(cmd, func(served servedStore) error { return a.serve(cmd, server, served) })
		},
	}
	listen.Add(cmd, "the `ADDRESS` to serve HTTP on; port 0 picks a free one (default 127.0.0.1:7420)")
	source.add(cmd)
	return cmd
}

// serving is what serve prints once it takes requests.
type serving struct {
	Store   string `json:"store"`
	DataDir string `json:"data_dir,omitempty"`
	URL     string `json:"url"`
}

// ballast is never touched, but counts as live heap. Without it a busy server, which
// holds almost nothing, would collect garbage after every few hundred requests.
const ballast = 16 << 20

func (a *app) serve(cmd *cobra.Command, server *web.Server, served servedStore) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	// Being told to stop during the wait is no failure.
	if err := a.awaitReadable(cmd, served.store); err != nil || cmd.Context().Err() != nil {
		return err
	}
	collector, err := metrics.New(served.store, metrics.Options{Prefix: a.prefix})
	if err != nil {
		return err
	}
	options := a.queueOptions(cmd)
	options.StayJoined = true // the server may be its queues' only consumer
	api, err := httpapi.New(collector.Store(), httpapi.Options{Queue: options, Backup: served.backup})
	if err != nil {
		return err
	}
	defer api.Close()
	server.OnShutdown(func() { _ = api.Close() })
	server.Protect("/v1/", api)
	server.Protect("/openapi.json", api)
	server.Expose("/", dashboard.Handler())
	server.Monitor(withBuildInfo(collector), func(ctx context.Context) error { return probeStore(ctx, collector.Store()) })

	if err := a.announce(cmd, serving{Store: served.url, DataDir: served.dataDir, URL: server.URL()}); err != nil {
		return err
	}
	return server.Serve(cmd.Context())
}

// awaitReadable reads one task, which fails on a store in a newer format. The store has
// answered once already, so it waits for an outage to end, as it would later. It
// returns nil if the command is told to stop.
func (a *app) awaitReadable(cmd *cobra.Command, store backend.Store) error {
	q, err := a.openQueue(cmd, store, defaultQueue)
	if err != nil {
		return err
	}
	defer q.Close()
	var warned sync.Once
	for ctx := cmd.Context(); ; {
		_, err := q.Get(ctx, "any")
		cause := errors.Unwrap(err) // without the name of that task
		switch {
		case ctx.Err() != nil, errors.Is(cause, delayqueue.ErrNotFound):
			return nil
		case errors.Is(cause, delayqueue.ErrDenied): // the login may be confined to other queues
			return nil
		case !errors.Is(cause, delayqueue.ErrUnavailable):
			return cause
		}
		warned.Do(func() { stderr.Logger(cmd).Warn("waiting for the store before serving", "err", cause) })
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (a *app) announce(cmd *cobra.Command, info serving) error {
	rows := []output.Row{{"Store:", info.Store}}
	if info.DataDir != "" {
		rows = append(rows, output.Row{"Data:", info.DataDir})
	}
	if err := a.printer(cmd).Print(info, append(rows, output.Row{"Dashboard:", info.URL})...); err != nil {
		return err
	}
	if stderr.IsJSON(cmd) {
		stderr.Logger(cmd).Info("ready", "url", info.URL, "store", info.Store)
		return nil
	}
	out := cmd.ErrOrStderr()
	if info.DataDir == "" {
		fmt.Fprint(out, "\nReady; Ctrl-C stops it.\n")
		return nil
	}
	fmt.Fprint(out, "\nReady; Ctrl-C stops it. In another terminal, try:\n")
	if info.Store != storeURL(cmd) {
		fmt.Fprintf(out, "  export DELAYQ_STORE=%s\n", info.Store)
	}
	fmt.Fprint(out, "  delayq enqueue --in 5s hello\n  delayq consume --print\n")
	return nil
}
