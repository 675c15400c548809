//go:build etcdcron

package main

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestEtcdCronKeepsDueTimesAndDeletesJobsBeforeItFinishes(t *testing.T) {
	t.Parallel()
	const tasks = 50
	cfg := tiny(t, "-dir", t.TempDir(), "-systems=go-etcd-cron")
	check := func(ctx context.Context, tr *trial) ([]figure, error) {
		// A due time that was cut to whole seconds would be 0.9 s early.
		due := time.Now().Truncate(time.Second).Add(1900 * time.Millisecond)
		_, err := tr.consumeDuring(ctx, tasks, handlers, func(ctx context.Context) error {
			return tr.storeAll(ctx, tr.tally.plan(tasks, due))
		})
		if err != nil {
			return nil, err
		}
		left, err := tr.queue.(*etcdCron).client.Get(ctx, tr.target.Prefix+"/jobs/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err != nil {
			return nil, err
		}
		if left.Count > 0 {
			t.Errorf("%d jobs are still stored, want none", left.Count)
		}
		if earliest := tr.tally.lateness(time.Time{})[0]; earliest < -time.Millisecond {
			t.Errorf("a job started %v early, want under 1 ms", -earliest)
		}
		return nil, nil
	}
	if _, err := measure(t.Context(), cfg, pairing{workload{run: check}, cfg.systems[0]}); err != nil {
		t.Fatal(err)
	}
}
