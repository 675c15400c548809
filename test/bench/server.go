package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/delayq/delayq/backend/etcd/embedded"
)

const etcdScheme = "etcd://"

// A server is a store to measure on.
type server struct {
	endpoint string
	// etcd holds the processes of an etcd that the benchmark started.
	etcd []*child
	// release removes what the benchmark put there.
	release func() error
}

// serverFor starts a system's store, unless -endpoint names an etcd for it.
func (cfg config) serverFor(ctx context.Context, p pairing, at target, crashed func(error)) (server, error) {
	switch {
	case p.system.store != nil:
		return startServer(ctx, p.system.store.start, cfg.dir, crashed)
	case cfg.endpoint != "":
		return useRunningEtcd(ctx, at)
	default:
		return cfg.startEtcd(ctx, p.workload, crashed)
	}
}

// startServer runs a server in a new folder under dir.
func startServer(ctx context.Context, launch launcher, dir string, crashed func(error)) (server, error) {
	data, err := os.MkdirTemp(dir, "delayq-bench-")
	if err != nil {
		return server{}, fmt.Errorf("make a data folder (-dir chooses where): %w", err)
	}
	endpoint, stop, err := launch(ctx, data, crashed)
	if err != nil {
		return server{}, errors.Join(fmt.Errorf("start the server: %w", err), os.RemoveAll(data))
	}
	return server{endpoint: endpoint, release: func() error {
		stop()
		return os.RemoveAll(data)
	}}, nil
}

// A serverSpec describes an etcd that runs as a child process.
type serverSpec struct {
	Dir string
	// Quota is in bytes. Zero means 2 GiB.
	Quota int64
	// IdleQueues is how many empty queues the process consumes.
	IdleQueues int
	// Member is nil for a single server.
	Member *memberSpec
}

// startEtcd runs a durable etcd as a workload needs it.
func (cfg config) startEtcd(ctx context.Context, w workload, crashed func(error)) (server, error) {
	var members []*child
	host, err := startServer(ctx, func(ctx context.Context, dir string, crashed func(error)) (endpoint string, stop func(), err error) {
		spec := serverSpec{Dir: dir, Quota: w.quota}
		if w.idleQueues > 0 {
			spec.IdleQueues = cfg.scale.count(w.idleQueues)
		}
		endpoint, members, err = launchEtcd(ctx, spec, cmp.Or(w.members, cfg.members), crashed)
		return endpoint, func() { killAll(members) }, err
	}, cfg.dir, crashed)
	host.etcd = members
	return host, err
}

func launchEtcd(ctx context.Context, spec serverSpec, size int, crashed func(error)) (string, []*child, error) {
	if size > 1 {
		return launchCluster(ctx, spec, size, crashed)
	}
	process, ready, err := startChild(ctx, role{Server: spec}, func(message) {}, crashed)
	return ready.Endpoint, []*child{process}, err
}

func runServer(ctx context.Context, spec serverSpec, send func(message)) error {
	etcd, err := embedded.Start(ctx, embedded.Options{Dir: spec.Dir, Quota: spec.Quota})
	if err != nil {
		return err
	}
	ready := func() { send(message{Endpoint: strings.TrimPrefix(etcd.URL(), etcdScheme)}) }
	if spec.IdleQueues > 0 {
		return errors.Join(consumeIdleQueues(ctx, etcd.URL(), spec.IdleQueues, ready), etcd.Close())
	}
	ready()
	<-ctx.Done()
	return etcd.Close()
}

// useRunningEtcd uses an etcd that is running already. Releasing it deletes the
// target's keys; the leases that they were on end by themselves.
func useRunningEtcd(ctx context.Context, at target) (server, error) {
	client, err := dial(ctx, at.Endpoint)
	if err != nil {
		return server{}, err
	}
	return server{endpoint: at.Endpoint, release: func() error {
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		for _, prefix := range []string{at.Prefix, at.callerPrefix()} {
			if _, err := client.Delete(ctx, prefix+"/", clientv3.WithPrefix()); err != nil {
				return fmt.Errorf("delete the keys under %s/: %w", prefix, err)
			}
		}
		return nil
	}}, nil
}

// dial returns a connected client, so that no figure includes the time to connect.
func dial(ctx context.Context, endpoint string) (*clientv3.Client, error) {
	client, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(endpoint, ","), Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, err := client.MemberList(ctx); err != nil {
		_ = client.Close() // The other error matters more.
		return nil, fmt.Errorf("no etcd answers at %s (-serve starts one): %w", endpoint, err)
	}
	return client, nil
}

// serve runs an etcd for other programs until the context ends.
func serve(ctx context.Context, cfg config, out io.Writer) error {
	running, crashed := context.WithCancelCause(ctx)
	defer crashed(nil)
	etcd, err := cfg.startEtcd(running, workload{}, crashed)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, etcd.endpoint)
	<-running.Done()
	if ctx.Err() == nil {
		err = context.Cause(running)
	}
	return errors.Join(err, etcd.release())
}
