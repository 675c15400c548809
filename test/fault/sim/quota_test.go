package sim_test

import (
	"context"
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

var (
	quotaSeeds = flag.Uint64("quota-seeds", 1, "how many seeds to run through a small store, from 1")
	multiple   = flag.Float64("multiple", 3, "how many times its quota to pass through a small store")
)

func TestManyQuotasPassThroughASmallStore(t *testing.T) {
	quota := history.Quota{Bytes: 2 << 20, Multiple: *multiple}
	forEachSeed(t, *quotaSeeds, func(t *testing.T, seed uint64) {
		entries := simulateQuota(t, seed, quota)
		report := history.CheckQuota(entries, quota)
		judge(t, entries, append(history.Check(entries).Violations, report.Violations...))
		if !report.Tested() {
			t.Errorf("%d calls found the store full and %d tasks died; the run needs some of each", report.Full, report.Dead)
		}
		t.Logf("%d tasks were dropped in %v, the youngest after %v",
			report.Dropped, entries[len(entries)-1].At.Sub(entries[0].At).Round(time.Second), report.YoungestDropped)
	})
}

// simulateQuota runs large tasks through a small store and a seed's faults, until the
// quota's goal is reached or the store is stuck. It returns the history.
func simulateQuota(t *testing.T, seed uint64, quota history.Quota) []history.Entry {
	w := newWorld(t, seed, workload.Heavy(quota, tasksPerSecond))
	small := &smallStore{Store: w.store, quota: quota.Bytes}
	w.served = small

	ctx, stop := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() {
		for wait(ctx, time.Second, 1) {
			if err := small.makeRoom(t.Context(), w.auditor.Compactable); err != nil {
				t.Error(err)
			}
		}
	})
	running, end := context.WithCancel(ctx)
	background.Go(func() {
		defer end()
		w.auditor.AwaitGoal(running, quota)
	})
	return w.run(func() {
		for running.Err() == nil {
			w.injectOneOf(faultsWithTrueClocks)
		}
	})
}
