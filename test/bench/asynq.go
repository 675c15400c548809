package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
)

// tunedAsynq polls often enough that waiting for a poll is small beside the
// whole seconds in which asynq keeps due times.
var tunedAsynq = asynq.Config{
	DelayedTaskCheckInterval: 10 * time.Millisecond,
	TaskCheckInterval:        10 * time.Millisecond,
	RetryDelayFunc:           func(int, error, *asynq.Task) time.Duration { return 0 },
}

// asynqRecovery says why no setting makes asynq's failover quick. A server looks for
// lost tasks as it starts, and failover starts the second server just before the kill.
const asynqRecovery = "the 30 s lease, 30 s allowance for skew and 60 s between recoveries cannot be set, " +
	"and failover meets their best timing (the worst is 60 s more)"

var errOverLimit = errors.New("the group is at its limit")

type asynqQueue struct {
	redis  asynq.RedisConnOpt
	config asynq.Config
	client *asynq.Client
	groups grouping
	// servers are stopped by Close, so that stopping is no part of a figure.
	servers []*asynq.Server
}

func openAsynq(config asynq.Config) opener {
	return func(_ context.Context, at target) (queue, error) {
		redis, err := asynq.ParseRedisURI(at.Endpoint)
		if err != nil {
			return nil, err
		}
		client := asynq.NewClient(redis)
		if err := client.Ping(); err != nil {
			return nil, errors.Join(err, client.Close())
		}
		return &asynqQueue{redis: redis, config: config, client: client, groups: at.Groups}, nil
	}
}

func (q *asynqQueue) Enqueue(ctx context.Context, t task) error {
	// The task's type tells the handler its group.
	_, err := q.client.EnqueueContext(ctx, asynq.NewTask(cmp.Or(t.group, "bench"), t.payload),
		asynq.TaskID(t.id), asynq.ProcessAt(t.due), asynq.Queue(q.groups.queueOf(t)))
	return err
}

func (q *asynqQueue) Consume(ctx context.Context, c consumer) error {
	limiter := q.groups.newSnoozeLimiter()
	var handled atomic.Int64
	allHandled := make(chan struct{})
	err := q.startServers(c.handlers, func(ctx context.Context, t *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx)
		if !limiter.run(t.Type(), func() { c.handle(ctx, id) }) {
			return errOverLimit
		}
		if handled.Add(1) == int64(c.count) {
			close(allHandled)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.joined()
	select {
	case <-ctx.Done():
		return nil
	case <-allHandled:
		return q.awaitStored(ctx, c.count)
	}
}

// startServers starts one for each queue, since the queues of one server share its handlers.
func (q *asynqQueue) startServers(handlers int, handler asynq.HandlerFunc) error {
	config := q.config
	config.LogLevel = asynq.ErrorLevel
	if q.groups.Snooze {
		// This is how asynq's wiki snoozes a task that is over a limit.
		config.IsFailure = func(err error) bool { return !errors.Is(err, errOverLimit) }
		config.RetryDelayFunc = func(int, error, *asynq.Task) time.Duration { return snoozeTime }
	}
	for name, limit := range q.groups.queues(handlers) {
		config.Queues, config.Concurrency = map[string]int{name: 1}, limit
		server := asynq.NewServer(q.redis, config)
		q.servers = append(q.servers, server)
		if err := server.Start(handler); err != nil {
			return err
		}
	}
	return nil
}

// awaitStored asks Redis until it has the last results, which asynq does not announce.
func (q *asynqQueue) awaitStored(ctx context.Context, count int) error {
	inspector := asynq.NewInspector(q.redis)
	defer inspector.Close()
	for ctx.Err() == nil {
		info, err := inspector.GetQueueInfo(defaultQueue)
		if err != nil || info.ProcessedTotal >= count {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

func (q *asynqQueue) Close() error {
	var stopping sync.WaitGroup
	for _, server := range q.servers {
		stopping.Go(server.Shutdown)
	}
	stopping.Wait()
	return q.client.Close()
}
