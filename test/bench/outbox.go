package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue/outbox"
	"github.com/delayq/delayq/delayqueue/outbox/pgxoutbox"
)

// An outboxQueue is delayq behind an outbox in PostgreSQL. It is a sqlQueue.
type outboxQueue struct {
	// Pool is the callers'. Like River's, it has pgx's default size.
	*pgxpool.Pool
	product *delayq
	prefix  string
	// relayQueries counts what the relay has sent, on all its connections.
	relayQueries atomic.Int64
}

// openOutbox makes the tables and fills the pool. The system must be delayq.
func (t *trial) openOutbox(ctx context.Context) (*outboxQueue, error) {
	pool, err := pgxpool.New(ctx, t.database)
	if err != nil {
		return nil, err
	}
	for _, statement := range outbox.Postgres.Schema() {
		if _, err := pool.Exec(ctx, statement); err != nil {
			pool.Close()
			return nil, fmt.Errorf("make the outbox's tables: %w", err)
		}
	}
	if err := fillPool(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return &outboxQueue{Pool: pool, product: t.queue.(*delayq), prefix: t.target.Prefix}, nil
}

func (o *outboxQueue) EnqueueTx(ctx context.Context, tx pgx.Tx, t task) error {
	_, err := outbox.Enqueue(ctx, pgxoutbox.Tx(tx), queueName, request(t))
	return err
}

// insert commits a row for each task, in one transaction.
func (o *outboxQueue) insert(ctx context.Context, tasks []task) error {
	return pgx.BeginFunc(ctx, o, func(tx pgx.Tx) error {
		for _, t := range tasks {
			if err := o.EnqueueTx(ctx, tx, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitMoved returns once no row is waiting.
func (o *outboxQueue) awaitMoved(ctx context.Context) error {
	var queryErr error
	err := await(ctx, func() bool {
		var waiting bool
		queryErr = o.QueryRow(ctx, "SELECT EXISTS (SELECT FROM delayq_outbox WHERE NOT failed)").Scan(&waiting)
		return queryErr != nil || !waiting
	})
	return errors.Join(err, queryErr)
}

// relayDuring starts a relay with the default settings and LISTEN. Once that
// listens it calls work, and when work returns it stops the relay.
func (o *outboxQueue) relayDuring(ctx context.Context, work func(context.Context) error) error {
	db := stdlib.OpenDB(o.relayConfig())
	defer db.Close()
	table, err := outbox.New(db, outbox.Postgres)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	listening, markListening := context.WithCancel(ctx)
	defer markListening()
	listen := func(ctx context.Context, wake func()) error {
		return pgxoutbox.Listen(db)(ctx, func() {
			markListening()
			wake()
		})
	}
	group.Go(func() error {
		return table.Relay(ctx, o.product.store, outbox.RelayOptions{Prefix: o.prefix, Listen: listen})
	})
	group.Go(func() error {
		defer stop()
		<-listening.Done()
		return work(ctx)
	})
	return group.Wait()
}

// relayConfig returns the settings of connections that count in relayQueries.
func (o *outboxQueue) relayConfig() pgx.ConnConfig {
	config := *o.Config().ConnConfig
	connect := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := connect(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return countingConn{conn, &o.relayQueries}, nil
	}
	return config
}

// A countingConn counts its writes. pgx makes one for each query, ping or preparing of a statement.
type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}
