package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	smallGroups = 10
	tenantLimit = 5
	// bigGroupWork is how long each task of the big group takes. The others return at once.
	bigGroupWork = 100 * time.Millisecond
	// leastBacklog keeps the big group busy for 40 s at any scale.
	leastBacklog = 2_000
	// tenantsWarmUp keeps the work of starting out of the lateness. A new delayq consumer reads
	// through the backlog once, to find tasks with no group, which takes about 3 s.
	tenantsWarmUp = 5 * time.Second
	// latenessCap is how long the small groups' tasks are waited for.
	latenessCap = time.Minute

	tenantsNote = "each group may run 5 tasks at once; one has 200,000 overdue tasks of 100 ms, so it can finish 50 a second, " +
		"and from 5 s after it reaches its limit ten others share steady's stream; " +
		"the lateness of a task that is due at once includes its enqueueing"
	newLeaderNote = "delayq's leader is then stopped, the small groups get two tasks each, one task is given no group, " +
		"and a new process is elected; " +
		"writes are the puts and deletes in the store's history, under both leaders, of the backlog's tasks that never ran, " +
		"apart from the firing of their timers"
)

// tenants measures ten small groups behind a big one that is at its limit. For
// delayq it goes on to change the leader, and to count writes to the backlog.
func tenants(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.storeBigGroup(ctx); err != nil {
		return nil, err
	}
	if t.system.features&groupRules == 0 {
		return t.behindBigGroup(ctx, newBigGroupTally(), dueAtOnce, dueAhead)
	}
	history, err := t.startHistory(ctx)
	if err != nil {
		return nil, err
	}
	big := newBigGroupTally()
	figures, err := t.behindBigGroup(ctx, big, dueAtOnce, dueAhead)
	if err != nil {
		return nil, err
	}
	more, err := t.underNewLeader(ctx, big, history)
	return append(figures, more...), err
}

// snoozingTenants has only one stream, since each waits for a pass over the backlog.
func snoozingTenants(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.storeBigGroup(ctx); err != nil {
		return nil, err
	}
	return t.behindBigGroup(ctx, newBigGroupTally(), dueAtOnce)
}

func (t *trial) storeBigGroup(ctx context.Context) error {
	n, due := max(t.scale.count(overdueTasks), leastBacklog), time.Now()
	err := t.storeBacklog(ctx, n, func(int) (time.Time, string) { return due, bigGroup })
	if q, ok := t.queue.(*riverQueue); ok && err == nil {
		err = q.Analyze(ctx)
	}
	runtime.GC() // The producer's garbage must not slow the consumer.
	return err
}

// A smallStream is one way to enqueue the small groups' tasks.
type smallStream struct {
	name string
	lead time.Duration
}

var (
	// dueAtOnce is not affected by the peers' schedulers, or by asynq's whole seconds.
	dueAtOnce = smallStream{name: "due at once"}
	dueAhead  = smallStream{name: "due ahead", lead: steadyLead}
)

// behindBigGroup runs a consumer in this process, and measures each stream in turn.
func (t *trial) behindBigGroup(ctx context.Context, big *bigGroupTally, streams ...smallStream) (figures []figure, err error) {
	consuming, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() {
		err := t.queue.Consume(consuming, consumer{handlers: handlers, joined: func() {}, handle: func(_ context.Context, id string) {
			if inBacklog(id) {
				big.work(id)
			} else {
				t.tally.started(id, time.Now())
			}
		}})
		if err != nil {
			t.abort(err)
		}
	})
	if err := await(ctx, func() bool { return big.mostAtOnce() >= tenantLimit }); err != nil {
		return nil, fmt.Errorf("the big group did not reach its limit: %w", err)
	}
	if _, err := receive(ctx, time.After(t.scale.duration(tenantsWarmUp, 0))); err != nil {
		return nil, err
	}
	start, before := time.Now(), big.count()
	for _, s := range streams {
		more, err := t.measureStream(ctx, s)
		if err != nil {
			return nil, err
		}
		figures = append(figures, more...)
	}
	// Waiting for one more start shows that the big group still gets its turn, and still has tasks.
	if err := big.awaitMore(ctx, 1); err != nil {
		return nil, err
	}
	if most := big.mostAtOnce(); most > tenantLimit {
		return nil, fmt.Errorf("the big group ran %d tasks at once, and its limit is %d", most, tenantLimit)
	}
	served := throughput(big.count()-before, time.Since(start))
	served.Name = "big group: " + served.Name
	return append(figures, served), nil
}

// measureStream gives only a lower bound if any task has not started within the cap.
func (t *trial) measureStream(ctx context.Context, s smallStream) ([]figure, error) {
	start, n := time.Now(), t.scale.count(steadyTasks)
	lead := t.scale.duration(s.lead, min(s.lead, 100*time.Millisecond))
	if err := t.streamAhead(ctx, lead, func(sent int) bool { return sent < n }); err != nil {
		return nil, err
	}
	lastDue, limit := time.Now().Add(lead), t.scale.duration(latenessCap, 10*time.Second)
	if err := await(ctx, func() bool { return t.tally.allStarted() || time.Since(lastDue) > limit }); err != nil {
		return nil, err
	}
	if !t.tally.allStarted() {
		return []figure{over(s.name+": worst lateness", limit)}, nil
	}
	figures := append(t.tally.latenessFigures(start), millis("worst lateness", slices.Max(t.tally.lateness(start))))
	for i, f := range figures {
		if s == dueAhead {
			figures[i] = f.against(rowKey{Workload: "steady", Figure: f.Name, System: t.system.name})
		}
		figures[i].Name = s.name + ": " + f.Name
	}
	return figures, nil
}

// underNewLeader gives each small group two tasks while there is no consumer, and measures from
// the election of a new process, which knows nothing of the queue, until all have started.
// It does the same for one task with no group.
func (t *trial) underNewLeader(ctx context.Context, big *bigGroupTally, history history) ([]figure, error) {
	tasks := t.target.Groups.assign(t.tally.plan(2*smallGroups, time.Now()))
	plain := t.tally.planOne(time.Now())
	if err := t.storeAll(ctx, append(tasks, plain)); err != nil {
		return nil, err
	}
	leader, err := t.startReplica(ctx, replicaSpec{Handlers: handlers, BacklogWork: bigGroupWork}, func(id string, at time.Time) {
		if inBacklog(id) {
			big.started(id)
		} else {
			t.tally.started(id, at)
		}
	})
	if err != nil {
		return nil, err
	}
	defer leader.kill()
	if err := await(ctx, t.tally.allStarted); err != nil {
		return nil, fmt.Errorf("the new leader did not serve the small groups: %w", err)
	}
	var served time.Duration
	for _, small := range tasks {
		served = max(served, t.tally.firstStart(small.id).Sub(leader.joined))
	}
	writes, err := history.writesToWaiting(ctx, big)
	return []figure{
		millis("election until the small groups are served", served),
		millis("election until a task with no group starts", t.tally.firstStart(plain.id).Sub(leader.joined)),
		writes,
	}, errors.Join(err, leader.terminate(ctx))
}
