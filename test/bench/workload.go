package main

import (
	"bytes"
	"context"
	"time"
)

// Sizes at a scale of 1.
const (
	callers  = 64
	handlers = 64

	streamGap   = time.Second / 200
	steadyTasks = 2_000
	steadyLead  = 3 * time.Second

	bulkTasks    = 20_000
	wideHandlers = 2_000
	// burstLead is the time allowed for storing the burst.
	burstLead = 4 * time.Second

	// consumerLease is delayq's default.
	consumerLease = 10 * time.Second
	// handoverTasks is how many the leader runs before it is told to stop.
	handoverTasks = 400
)

var payload = bytes.Repeat([]byte("p"), 100)

// usualWorkloads run unless -workloads names others.
var usualWorkloads = []workload{
	{name: "steady", run: steady},
	{name: "enqueue", run: enqueue},
	{name: "batch", run: batch, needs: batching, note: "the ratio is to the floor's enqueue"},
	{name: "burst", run: burst(handlers)},
	{name: "wide", run: burst(wideHandlers), needs: handlerLimit, note: "the burst with 2,000 handlers"},
	{name: "handover", run: handover, needs: election},
	{
		name: "failover", run: failover, needs: recovery, overlap: true,
		note: "the consumer is killed just after it starts a task, and the waiting task is due 2 s after that",
	},
}

var workloads = append(usualWorkloads,
	workload{
		name: "million", run: million, needs: election | backlogs, quota: 8 << 30, timeout: 30 * time.Minute,
		note: "etcd's quota is raised to 8 GiB; ratios are to the empty queue of the same trial",
	},
	workload{
		name: "overdue", run: overdue, needs: backlogs, timeout: 15 * time.Minute,
		note: "the rate's ratio is to the same system's burst, and the last memory's to the first",
	},
	workload{
		name: "takeover", run: takeover, needs: election,
		note: "the leader is killed halfway through steady, and the takeover time is 500 ms; a task that it had started may run twice",
	},
	workload{
		name: "idle", run: idle, needs: productOnEtcd, members: 1, idleQueues: idleQueues,
		note: "one process holds an embedded etcd and 1,000 empty queues, each with a consumer, whatever -members says",
	},
	workload{
		name: "election", run: killEtcdLeader, needs: productOnEtcd, members: 3,
		note: "etcd has three members, whatever -members says, and its leader is killed halfway through steady",
	},
	workload{
		name: "groups", run: groupBurst, needs: groupRules, groups: grouping{Count: burstGroups, Concurrency: 2},
		note: "the burst over 1,000 groups that may each run 2 tasks at once; the ratio is to the same system's burst",
	},
	workload{
		name: "rate", run: groupRate, needs: groupRules, groups: grouping{Count: 1, Rate: 100},
		note: "one group with a backlog may start 100 tasks a second, for 30 s; the bound is 100 × (T + 0.1) + 1 starts " +
			"in any T seconds, by the times in the claims, and is kept if the excess is not above 0",
	},
	workload{
		name: "tenants", run: tenants, needs: groupLimits, groups: grouping{Count: smallGroups, Concurrency: tenantLimit},
		note: tenantsNote + "; a ratio is to the same system's steady. " + newLeaderNote + ". " + queuePerGroupNote,
	},
	workload{
		name: "tenants-snooze", run: snoozingTenants, needs: snoozing,
		groups: grouping{Count: smallGroups, Concurrency: tenantLimit, Snooze: true},
		note:   tenantsNote + ". " + snoozeNote,
	},
	workload{
		name: "million-groups", run: millionGroups, needs: groupRules, groups: groupForEachTask, quota: 8 << 30, timeout: 30 * time.Minute,
		note: "steady beside 1,000,000 groups that each have one task, which is not due; etcd's quota is raised to 8 GiB",
	},
	workload{
		name: "million-groups-due", run: millionGroupsDue, needs: groupRules, groups: groupForEachTask, quota: 8 << 30, timeout: 30 * time.Minute,
		note: "1,000,000 groups each have one overdue task, and a consumer runs for 20 s; etcd's quota is raised to 8 GiB; " +
			"the ratio is to the same system's burst",
	},
	workload{
		name: "commit", run: commitToStart, needs: sqlTransactions,
		note: "each task is due at once and has a PostgreSQL transaction of its own; a time is from just before COMMIT is sent " +
			"until the handler starts; delayq has its default of 16 handlers and a relay with LISTEN, and River 100 workers; the ratio is to river-tuned",
	},
	workload{
		name: "relay", run: relayBacklog, needs: sqlTransactions | productOnEtcd,
		note: "from a relay's start until its backlog in PostgreSQL is in the queue and deleted; the ratio is to river-tuned's enqueue",
	},
	workload{
		name: "atomic", run: atomicEnqueue, needs: atomicChanges,
		note: "enqueue through Atomically, with a guard and a put on one key for each task; the ratio is to the same system's enqueue",
	},
	workload{
		name: "answer", run: enqueueToResult, needs: taskResults,
		note: "one task at a time, each due at once, with the consumer in another process; a commit is one bare put; " +
			"the ratio is to three commits and 2 ms",
	},
	workload{
		name: "waiters", run: manyWaiters, needs: taskResults,
		note: "one process has 10,000 calls of Wait under way, each for its own task, until all have their results",
	},
	workload{
		name: "relay-idle", run: relayIdle, needs: sqlTransactions | productOnEtcd, members: 1,
		note: "a relay with LISTEN has moved one row and then idles for 20 s, with pgx's pings; " +
			"each write to one of its connections counts as a query; etcd has one member, whatever -members says",
	},
)

type workload struct {
	name  string
	run   func(context.Context, *trial) ([]figure, error)
	needs features
	// groups, if set, gives the tasks groups and limits them.
	groups grouping
	// note, if set, is a line for the report.
	note string
	// overlap means that a trial mostly waits, so all of its runs can go on at once.
	overlap bool
	// quota, if set, replaces etcd's limit on its data, in bytes.
	quota int64
	// members, if set, replaces -members. Such a workload needs an etcd that the benchmark starts.
	members int
	// idleQueues is how many empty queues are consumed inside etcd's process.
	idleQueues int
	// timeout, if set, replaces trialTimeout.
	timeout time.Duration
}

func (w workload) String() string { return w.name }

// A scale shrinks the counts and waits of a workload, but not its rates.
type scale float64

func (s scale) count(full int) int { return max(1, int(float64(full)*float64(s))) }

func (s scale) duration(full, least time.Duration) time.Duration {
	return max(least, time.Duration(float64(full)*float64(s)))
}
