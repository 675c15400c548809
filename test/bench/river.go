package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

// riverWorkers is used where a workload asks for the default, since River has none.
// It is the number in River's own introduction. River fetches at most that many jobs in a
// cooldown, so fewer would limit its rate.
const riverWorkers = 100

// riverSettings keeps River's own default for each field that is zero.
type riverSettings struct {
	fetchCooldown, pollInterval time.Duration
	connections                 int32
	hooks                       []rivertype.Hook
	// quickRescue treats a job as stuck once it has run for the consumer's lease.
	quickRescue bool
}

var tunedRiver = riverSettings{
	fetchCooldown: time.Millisecond,
	pollInterval:  10 * time.Millisecond,
	connections:   callers,
	hooks:         []rivertype.Hook{river.HookInsertBeginFunc(skipScheduler)},
	quickRescue:   true,
}

// skipScheduler makes a job available without River's scheduler, which runs only every
// five seconds and has no setting for that. River still fetches the job only when it is due.
func skipScheduler(_ context.Context, job *rivertype.JobInsertParams) error {
	job.State = rivertype.JobStateAvailable
	return nil
}

type retryAtOnce struct{}

func (retryAtOnce) NextRetry(*rivertype.JobRow) time.Time { return time.Now() }

type riverArgs struct {
	ID      string `json:"id"`
	Group   string `json:"group,omitempty"`
	Payload string `json:"payload"`
}

func (riverArgs) Kind() string { return "bench" }

type riverQueue struct {
	riverSettings
	groups   grouping
	pool     *pgxpool.Pool
	producer *river.Client[pgx.Tx]
	// worker is stopped by Close, so that stopping is no part of a figure.
	worker *river.Client[pgx.Tx]
}

func (s riverSettings) open(ctx context.Context, at target) (queue, error) {
	config, err := pgxpool.ParseConfig(at.Endpoint)
	if err != nil {
		return nil, err
	}
	if !at.FewTasks {
		config.MaxConns = max(config.MaxConns, s.connections)
	}
	q := &riverQueue{riverSettings: s, groups: at.Groups}
	if q.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if err := q.prepare(ctx); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return q, nil
}

// prepare makes the tables and fills the pool, so that no figure includes that time.
func (q *riverQueue) prepare(ctx context.Context) error {
	driver := riverpgxv5.New(q.pool)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("make River's tables: %w", err)
	}
	if err := fillPool(ctx, q.pool); err != nil {
		return err
	}
	q.producer, err = river.NewClient(driver, q.config())
	return err
}

func (s riverSettings) config() *river.Config {
	return &river.Config{
		FetchCooldown:     s.fetchCooldown,
		FetchPollInterval: s.pollInterval,
		Hooks:             s.hooks,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	}
}

func (q *riverQueue) Enqueue(ctx context.Context, t task) error {
	job := q.job(t)
	_, err := q.producer.Insert(ctx, job.Args, job.InsertOpts)
	return err
}

func (q *riverQueue) Begin(ctx context.Context) (pgx.Tx, error) { return q.pool.Begin(ctx) }

func (q *riverQueue) EnqueueTx(ctx context.Context, tx pgx.Tx, t task) error {
	job := q.job(t)
	_, err := q.producer.InsertTx(ctx, tx, job.Args, job.InsertOpts)
	return err
}

func (q *riverQueue) EnqueueBatch(ctx context.Context, tasks []task) error {
	jobs := make([]river.InsertManyParams, len(tasks))
	for i, t := range tasks {
		jobs[i] = q.job(t)
	}
	_, err := q.producer.InsertMany(ctx, jobs)
	return err
}

func (q *riverQueue) job(t task) river.InsertManyParams {
	return river.InsertManyParams{
		Args:       riverArgs{ID: t.id, Group: t.group, Payload: string(t.payload)},
		InsertOpts: &river.InsertOpts{ScheduledAt: t.due, Queue: q.groups.queueOf(t)},
	}
}

// Analyze gives PostgreSQL's planner the statistics that autovacuum would within a minute.
func (q *riverQueue) Analyze(ctx context.Context) error {
	_, err := q.pool.Exec(ctx, "ANALYZE river_job")
	return err
}

func (q *riverQueue) Consume(ctx context.Context, c consumer) (err error) {
	config := q.config()
	config.Queues = map[string]river.QueueConfig{}
	for name, limit := range q.groups.queues(cmp.Or(c.handlers, riverWorkers)) {
		config.Queues[name] = river.QueueConfig{MaxWorkers: limit}
	}
	if q.quickRescue && c.lease > 0 {
		// River judges a job by its age alone, so it must also time out by then.
		config.JobTimeout, config.RescueStuckJobsAfter, config.RetryPolicy = c.lease, c.lease, retryAtOnce{}
	}
	limiter := q.groups.newSnoozeLimiter()
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[riverArgs]) error {
		if !limiter.run(job.Args.Group, func() { c.handle(ctx, job.Args.ID) }) {
			return river.JobSnooze(snoozeTime)
		}
		return nil
	}))
	if q.worker, err = river.NewClient(riverpgxv5.New(q.pool), config); err != nil {
		return err
	}
	// River announces a job after storing its result, and drops what does not fit.
	stored, unsubscribe := q.worker.SubscribeConfig(&river.SubscribeConfig{
		ChanSize: bufferSize, Kinds: []river.EventKind{river.EventKindJobCompleted},
	})
	defer unsubscribe()
	if err := q.worker.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	c.joined()
	for done := 0; c.count == 0 || done < c.count; done++ {
		select {
		case <-ctx.Done():
			return nil
		case <-stored:
		}
	}
	return nil
}

func (q *riverQueue) Close() error {
	defer q.pool.Close()
	if q.worker == nil {
		return nil
	}
	return q.worker.StopAndCancel(context.Background())
}
