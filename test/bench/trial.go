package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"time"
)

const trialTimeout = 5 * time.Minute

// A pairing is a workload on a system.
type pairing struct {
	workload workload
	system   system
}

// needsOutbox reports whether the workload needs a PostgreSQL that the system does not live in.
func (p pairing) needsOutbox() bool {
	return p.workload.needs&sqlTransactions != 0 && p.system.store != postgresStore
}

// installed returns an error that names a program which the pairing lacks.
func (p pairing) installed() error {
	if p.needsOutbox() {
		return cmp.Or(p.system.installed(), postgresStore.installed())
	}
	return p.system.installed()
}

// A trial is one run of a pairing, on an empty queue.
type trial struct {
	pairing
	conditions
	target target
	// etcd holds the members that were started for the trial, in the order of the endpoint.
	etcd []*child
	// database is the URL of the PostgreSQL that was started for delayq's outbox, if any.
	database string
	queue    queue
	tally    *tally
	// abort ends the trial's context, with a reason.
	abort context.CancelCauseFunc
}

func measure(ctx context.Context, cfg config, p pairing) (_ result, err error) {
	if err := p.installed(); err != nil {
		return result{}, err
	}
	timeout := cmp.Or(p.workload.timeout, trialTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not finished after %v", timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	at := target{Endpoint: cfg.endpoint, Prefix: "/bench/" + rand.Text()[:10], FewTasks: p.workload.overlap, Groups: p.workload.groups}
	host, err := cfg.serverFor(ctx, p, at, abort)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, host.release()) }()
	at.Endpoint = host.endpoint

	t := &trial{pairing: p, conditions: cfg.conditions, target: at, etcd: host.etcd, tally: newTally(), abort: abort}
	if p.needsOutbox() {
		database, startErr := startServer(ctx, postgresStore.start, cfg.dir, abort)
		if startErr != nil {
			return result{}, startErr
		}
		defer func() { err = errors.Join(err, database.release()) }()
		t.database = database.endpoint
	}
	var figures []figure
	pprof.Do(ctx, pprof.Labels("system", p.system.name, "workload", p.workload.name), func(ctx context.Context) {
		figures, err = t.run(ctx)
	})
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	return t.result(figures), err
}

func (t *trial) run(ctx context.Context) (_ []figure, err error) {
	at := t.target
	at.ProducerOnly = t.workload.needs&recovery != 0
	if t.queue, err = t.system.open(ctx, at); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.queue.Close()) }()
	runtime.GC() // The last trial's garbage must not slow this one.
	return t.workload.run(ctx, t)
}
