//go:build etcdcron

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/diagridio/go-etcd-cron/api"
	"github.com/diagridio/go-etcd-cron/cron"
	"github.com/go-logr/logr"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/anypb"
)

// This file builds only through with-etcd-cron.sh, which says why.
func init() {
	const settings = "one replica, which also enqueues; no limit on handlers; etcd syncs every commit"
	// The replica reads etcd once for each new job, and the lead must allow for that too.
	const lead = 20 * time.Second
	systems = append(systems,
		system{
			name: "go-etcd-cron", open: openEtcdCron(math.MaxInt64), features: recovery, burstLead: lead,
			settings: settings + "; in failover, a standby with the same ID waits for the 20 s lease, which cannot be set",
		},
		// The limit changes nothing in failover, so only the default runs that.
		system{
			name: "go-etcd-cron-tuned", open: openEtcdCron(tunedTransactions), burstLead: lead,
			settings: fmt.Sprintf("its etcd client sends at most %d transactions at once; %s", tunedTransactions, settings),
		},
	)
}

// tunedTransactions limits the transactions in flight. The library has no setting for its speed, but
// its user supplies the etcd client. Without a limit, a burst sends all of its deletes at once. etcd
// refuses some as "too many requests", and the library waits 1 to 2 s before it sends those again.
const tunedTransactions = 512

// etcdCronID is the ID of every replica. Of the replicas that share an ID, one is active and the
// others stand by, as delayq's consumers do. With an ID each they would share the jobs at random.
// Failover could not choose the consumer of a task then, and starting the second consumer would
// cancel the first one's handler.
const etcdCronID = "bench"

// etcdCron is one replica of go-etcd-cron. The library has no client that only enqueues, so
// the replica runs from open to Close.
type etcdCron struct {
	client  *clientv3.Client
	replica api.Interface
	// namespace starts the replica's keys, and prefix the consumers' keys. They differ only for a
	// producer that must run no task.
	namespace, prefix string

	// consuming is closed once consumer is set.
	consuming chan struct{}
	consumer  consumer
	deleted   atomic.Int64
	// allDeleted is closed when the consumer's count of jobs has been deleted.
	allDeleted chan struct{}

	stop context.CancelFunc
	// running ends when the replica has stopped. Its cause says why.
	running context.Context
}

func openEtcdCron(transactions int64) opener {
	return func(ctx context.Context, at target) (queue, error) { return newEtcdCron(ctx, at, transactions) }
}

func newEtcdCron(ctx context.Context, at target, transactions int64) (queue, error) {
	client, err := dial(ctx, at.Endpoint)
	if err != nil {
		return nil, err
	}
	q := &etcdCron{
		client: client, namespace: at.Prefix, prefix: at.Prefix,
		consuming: make(chan struct{}), allDeleted: make(chan struct{}),
	}
	if at.ProducerOnly {
		q.namespace = at.callerPrefix()
	}
	client.KV = clientv3.NewKVFromKVClient(etcdCronKV{
		KVClient: clientv3.RetryKVClient(client), inFlight: semaphore.NewWeighted(transactions), deleted: q.countDelete,
	}, client)
	q.replica, err = cron.New(cron.Options{
		Client: client, Namespace: q.namespace, ID: etcdCronID, TriggerFn: q.trigger,
		// The library logs errors at every normal stop. Those that matter come from Run.
		Log: logr.FromSlogHandler(slog.DiscardHandler),
	})
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	active, err := client.Get(ctx, q.namespace+"/leadership/"+etcdCronID)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	q.start(ctx)
	if active.Count == 0 {
		// Every call waits until the replica is active, so no figure includes its election.
		if _, err := q.replica.Get(ctx, "none"); err != nil {
			return nil, errors.Join(err, q.Close())
		}
	}
	return q, nil
}

func (q *etcdCron) start(ctx context.Context) {
	running, stopped := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, q.stop = context.WithCancel(ctx)
	q.running = running
	go func() { stopped(q.replica.Run(ctx)) }()
}

func (q *etcdCron) Enqueue(ctx context.Context, t task) error {
	// The library keeps the fraction of a second, although its README's example has none.
	due := t.due.Format(time.RFC3339Nano)
	err := q.replica.AddIfNotExists(ctx, t.id, &api.Job{DueTime: &due, Payload: &anypb.Any{Value: t.payload}})
	if err != nil || q.namespace == q.prefix {
		return err
	}
	return q.copyToConsumers(ctx, "/jobs/"+t.id)
}

// copyToConsumers copies a job, as the library stored it, from the producer's own namespace.
// Only failover needs this, and it does not time the enqueue.
func (q *etcdCron) copyToConsumers(ctx context.Context, key string) error {
	stored, err := q.client.Get(ctx, q.namespace+key)
	if err != nil {
		return err
	}
	if len(stored.Kvs) == 0 {
		return fmt.Errorf("go-etcd-cron stored no job at %s", q.namespace+key)
	}
	_, err = q.client.Put(ctx, q.prefix+key, string(stored.Kvs[0].Value))
	return err
}

// trigger holds a job until there is a consumer. The library calls it on a new goroutine for each
// due job and has no limit on their number, so the consumer's number of handlers has no effect.
func (q *etcdCron) trigger(ctx context.Context, job *api.TriggerRequest) *api.TriggerResponse {
	if _, err := receive(ctx, q.consuming); err != nil {
		return &api.TriggerResponse{Result: api.TriggerResponseResult_UNDELIVERABLE}
	}
	q.consumer.handle(ctx, job.GetName())
	return &api.TriggerResponse{Result: api.TriggerResponseResult_SUCCESS}
}

func (q *etcdCron) Consume(ctx context.Context, c consumer) error {
	q.consumer = c
	close(q.consuming)
	c.joined()
	select {
	case <-q.allDeleted:
	case <-ctx.Done():
	case <-q.running.Done():
		if ctx.Err() == nil {
			return fmt.Errorf("go-etcd-cron stopped, as it does if etcd is too busy to renew its lease: %w", context.Cause(q.running))
		}
	}
	return nil
}

func (q *etcdCron) countDelete() {
	if q.deleted.Add(1) == int64(q.consumer.count) {
		close(q.allDeleted)
	}
}

func (q *etcdCron) Close() error {
	q.stop()
	<-q.running.Done()
	return q.client.Close()
}

// etcdCronKV is the part of the etcd client through which go-etcd-cron writes jobs.
type etcdCronKV struct {
	pb.KVClient
	inFlight *semaphore.Weighted
	// deleted is called when a job has been deleted, which is how the library stores it as done. That
	// happens after the trigger has returned, and the library does not announce it. A watch or a poll
	// would add to etcd's work while it is being measured.
	deleted func()
}

func (kv etcdCronKV) Txn(ctx context.Context, txn *pb.TxnRequest, options ...grpc.CallOption) (*pb.TxnResponse, error) {
	if err := kv.inFlight.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer kv.inFlight.Release(1)
	response, err := kv.KVClient.Txn(ctx, txn, options...)
	// The response may show no deleted key, if an earlier try timed out but was committed.
	if err == nil && slices.ContainsFunc(txn.Success, func(op *pb.RequestOp) bool { return op.GetRequestDeleteRange() != nil }) {
		kv.deleted()
	}
	return response, err
}
