package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
	"github.com/jackc/pgx/v5"

	"github.com/delayq/delayq/delayqueue"
)

const productName = "delayq"

// floorName is the system that ratios are taken to.
const floorName = "floor"

// tunedRiverName is the system that the ratios of SQL workloads are taken to.
const tunedRiverName = "river-tuned"

// productFeatures are what delayq can do on every store.
const productFeatures = handlerLimit | batching | election | recovery | backlogs | groupRules | groupLimits | atomicChanges | taskResults

var systems = []system{
	{
		name: productName, open: openDelayq,
		features: productFeatures | productOnEtcd | sqlTransactions,
		settings: "defaults (lease 10 s); etcd syncs every commit",
	},
	{
		name: "delayq-redis", open: openDelayqOnRedis, store: syncingRedis,
		features: productFeatures,
		settings: "defaults (lease 10 s); Redis syncs every write (appendfsync always)",
	},
	{
		name: floorName, open: openFloor, features: handlerLimit,
		settings: "delayq's keys as bare calls, 64 changes a commit and 2 commits in flight; etcd syncs every commit",
	},
	{
		name: "lease", open: openLease, features: handlerLimit, burstLead: 30 * time.Second,
		settings: "the floor with one lease a task, rounded up to whole seconds, and no alarm; etcd syncs every commit",
	},
	{
		name: "asynq", open: openAsynq(asynq.Config{}), store: redisStore(), features: handlerLimit | recovery, burstLead: 8 * time.Second,
		settings: "defaults (due times cut to whole seconds, delayed-task check 5 s, task check 1 s, first retry after 15 to 44 s); " +
			asynqRecovery + "; Redis takes snapshots and syncs no write",
	},
	{
		name: "asynq-tuned", open: openAsynq(tunedAsynq), store: syncingRedis,
		features: handlerLimit | recovery | groupLimits | snoozing, burstLead: 8 * time.Second,
		settings: "due times cut to whole seconds, delayed-task check and task check 10 ms, no wait before a retry; " +
			asynqRecovery + "; Redis syncs every write (appendfsync always)",
	},
	{
		name: "river", open: riverSettings{}.open, store: postgresStore, features: handlerLimit | recovery | sqlTransactions, burstLead: 10 * time.Second,
		settings: "defaults (fetch cooldown 100 ms, poll 1 s, scheduler 5 s, pgx's pool size, stuck jobs rescued after 1 h); PostgreSQL syncs every commit",
	},
	{
		name: tunedRiverName, open: tunedRiver.open, store: postgresStore,
		features: handlerLimit | recovery | groupLimits | snoozing | sqlTransactions, burstLead: 6 * time.Second,
		settings: "fetch cooldown 1 ms, poll 10 ms, 64 connections, a hook inserts jobs as available to skip the scheduler; " +
			"in failover, job timeout and rescue after 10 s (so no job may run longer) and no wait before a retry, " +
			"beside the leader's 15 s term and 30 s between rescues, which cannot be set; PostgreSQL syncs every commit",
	},
}

// A system is one implementation of a delay queue, with one choice of settings.
type system struct {
	name string
	// settings is a line for the report.
	settings string
	open     opener
	// store is nil for a system on etcd.
	store    *store
	features features
	// burstLead, if set, replaces the default for a system that enqueues slowly, or
	// whose scheduler must see the tasks before they are due.
	burstLead time.Duration
}

type opener func(context.Context, target) (queue, error)

// installed returns an error that names a program which the system lacks.
func (s system) installed() error {
	if s.store == nil {
		return nil
	}
	return s.store.installed()
}

func (s system) String() string { return s.name }

// features is a set of the things that only some systems can do.
type features uint

const (
	// batching means that the queue is a batchQueue which is measured as one.
	batching features = 1 << iota
	// handlerLimit means that a consumer has a set number of handlers.
	handlerLimit
	// election means that a standby consumer takes over from the leader.
	election
	// recovery means that another consumer runs the task of one that has died.
	recovery
	// backlogs means that the queue is a backlogQueue.
	backlogs
	// groupLimits means that the queue follows a grouping's Concurrency, at least in one process.
	groupLimits
	// groupRules means that it keeps all of a grouping's limits in the store, for any number of groups.
	groupRules
	// snoozing means that it follows a grouping's Snooze.
	snoozing
	// productOnEtcd means that the system is delayq on etcd.
	productOnEtcd
	// sqlTransactions means that it can enqueue in the caller's PostgreSQL transaction.
	sqlTransactions
	// atomicChanges means that it can store the caller's keys and a task in one change.
	atomicChanges
	// taskResults means that a caller can wait for a task's result.
	taskResults
)

// A target says where a queue lives.
type target struct {
	// Endpoint is the host:port of each etcd member, with commas, or the URL of another store.
	Endpoint string
	// Prefix starts all of the queue's keys. It does not end in a slash.
	Prefix string
	// FewTasks means that the trial needs no large pool of connections.
	FewTasks bool
	// ProducerOnly says that this connection must run no task, because the consumers are other processes.
	ProducerOnly bool
	// Groups is zero if the tasks have none.
	Groups grouping
}

// callerPrefix starts the keys that a workload writes beside the queue's. It does not end in a slash.
func (at target) callerPrefix() string { return at.Prefix + "-caller" }

// A queue is a connection to a system, safe for concurrent use.
type queue interface {
	// Enqueue returns once the task is durable.
	Enqueue(context.Context, task) error
	// Consume runs tasks until the context ends or it has stored the consumer's count
	// of tasks as done. It then returns nil.
	Consume(context.Context, consumer) error
	Close() error
}

type batchQueue interface {
	EnqueueBatch(context.Context, []task) error
}

// A backlogQueue is what the workloads with very many tasks need.
type backlogQueue interface {
	// Store enqueues a batch, and returns the due times as they were stored.
	Store(context.Context, []task) ([]time.Time, error)
	List(context.Context, delayqueue.ListOptions) (delayqueue.TaskPage, error)
}

// A sqlQueue takes tasks in the caller's transactions.
type sqlQueue interface {
	Begin(context.Context) (pgx.Tx, error)
	// EnqueueTx stores a task if the transaction commits.
	EnqueueTx(context.Context, pgx.Tx, task) error
}

type task struct {
	id      string
	group   string
	due     time.Time
	payload []byte
}

// A consumer says how to run tasks.
type consumer struct {
	handlers int
	// count, if set, is how many tasks to store as done before returning.
	count int
	// lease, if set, is how long after a crash its tasks may run elsewhere. A
	// peer uses it only where it is tuned and has such a setting.
	lease time.Duration
	// takeover, if set, is delayq's setting of that name.
	takeover time.Duration
	// result, if set, is stored with each success. Only delayq does that.
	result []byte
	// joined is called when the consumer is ready to lead or to stand by, and
	// perhaps again later.
	joined func()
	// claimed, if set, is told the start time in each claim. Only delayq calls it.
	claimed func(time.Time)
	handle  func(ctx context.Context, id string)
}

func taskID(n int) string { return fmt.Sprintf("%08d", n) }
