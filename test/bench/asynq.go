package main

import (
	"context"
	"errors"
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

// asynqRecovery says why no setting makes asynq's failover quick. A server makes
// a pass as it starts, and failover starts its second one just before the kill.
const asynqRecovery = "the 30 s lease, 30 s allowance for skew and 60 s between recoveries cannot be set, " +
	"and failover meets their best timing (the worst is 60 s more)"

type asynqQueue struct {
	redis  asynq.RedisConnOpt
	config asynq.Config
	client *asynq.Client
	// server is stopped by Close, so that stopping is no part of a figure.
	server *asynq.Server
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
		return &asynqQueue{redis: redis, config: config, client: client}, nil
	}
}

func (q *asynqQueue) Enqueue(ctx context.Context, t task) error {
	_, err := q.client.EnqueueContext(ctx, asynq.NewTask("bench", t.payload), asynq.TaskID(t.id), asynq.ProcessAt(t.due))
	return err
}

func (q *asynqQueue) Consume(ctx context.Context, c consumer) error {
	q.config.Concurrency, q.config.LogLevel = c.handlers, asynq.ErrorLevel
	q.server = asynq.NewServer(q.redis, q.config)
	var handled atomic.Int64
	allHandled := make(chan struct{})
	err := q.server.Start(asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx)
		c.handle(ctx, id)
		if handled.Add(1) == int64(c.count) {
			close(allHandled)
		}
		return nil
	}))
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

// awaitStored asks Redis until it has the last results, which asynq does not announce.
func (q *asynqQueue) awaitStored(ctx context.Context, count int) error {
	inspector := asynq.NewInspector(q.redis)
	defer inspector.Close()
	for ctx.Err() == nil {
		info, err := inspector.GetQueueInfo("default")
		if err != nil || info.ProcessedTotal >= count {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

func (q *asynqQueue) Close() error {
	if q.server != nil {
		q.server.Shutdown()
	}
	return q.client.Close()
}
