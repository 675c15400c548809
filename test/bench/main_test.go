package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

func TestMain(m *testing.M) {
	runIfChild()
	m.Run()
}

func tiny(t *testing.T, args ...string) config {
	t.Helper()
	cfg, err := parseFlags(append([]string{"-runs=1", "-scale=0.01"}, args...), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind %v (%v), want nothing", left, err)
	}
}

// openDir is a temporary folder that a server under another account can enter.
func openDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o711), os.Chmod(dir, 0o711)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestEveryTaskRunsOnce(t *testing.T) {
	t.Parallel()
	// Trials mostly wait, so more run at once than t.Parallel would allow.
	var trials errgroup.Group
	trials.SetLimit(10)
	// The slowest workloads are last in the list, so they are started first.
	for _, p := range slices.Backward(tiny(t, "-workloads", names(workloads)).round(0)) {
		trials.Go(func() error {
			t.Run(p.workload.name+"/"+p.system.name, func(t *testing.T) { checkTrial(t, p) })
			return nil
		})
	}
	_ = trials.Wait() // Each subtest reports for itself.
}

func checkTrial(t *testing.T, p pairing) {
	t.Helper()
	if err := p.installed(); err != nil {
		if os.Getenv("DELAYQ_TEST_ALL") == "1" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	dir := openDir(t)
	cfg := tiny(t, "-dir", dir)
	if p.workload.groups == groupForEachTask {
		cfg.scale /= 10 // A thousand groups are enough, and are stored quickly.
	}
	got, err := measure(t.Context(), cfg, p)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(summary(got))
	mayBeEarly, mayBeNegative := earlyStarts(p)
	mayRepeat := p.workload.name == "takeover" // what the leader was running at the kill
	if got.Repeated > 0 && !mayRepeat || got.Early > 0 && !mayBeEarly {
		t.Errorf("%d runs were repeated and %d early, want none", got.Repeated, got.Early)
	}
	want := wantedCounts(p, got)
	for _, f := range got.Figures {
		if f.Over && p.workload.name == "failover" && !strings.HasPrefix(p.system.name, "delayq") {
			// No peer's recovery fits in the shrunken cap.
			want.ran, want.waiting = want.ran-1, want.waiting+1
		}
		switch f.Name {
		case displacementName, processorName:
		case excessName, waitingWritesName, idleWritesName: // None depends on the machine's speed.
			if f.Value > 0 {
				t.Errorf("%s = %v, want none", f.Name, f.Value)
			}
		default:
			if f.Value <= 0 && !mayBeNegative {
				t.Errorf("%s = %v, want it positive", f.Name, f.Value)
			}
		}
	}
	if got.Ran != want.ran || got.Waiting != want.waiting {
		t.Errorf("%d ran and %d wait, want %d and %d", got.Ran, got.Waiting, want.ran, want.waiting)
	}
	wantEmpty(t, dir)
}

// earlyStarts reports whether a task may start early, and whether that can make a figure negative.
func earlyStarts(p pairing) (mayBeEarly, mayBeNegative bool) {
	switch {
	case strings.HasPrefix(p.system.name, "asynq"):
		// asynq cuts due times to whole seconds, so only a burst is never early.
		early := slices.Contains([]string{"steady", "failover", "tenants"}, p.workload.name)
		return early, early
	case strings.HasPrefix(p.system.name, "go-etcd-cron"):
		// go-etcd-cron sets no timer for a job that is due within 0.5 ms, and starts it at once.
		return true, p.workload.name == "steady"
	default:
		return false, false
	}
}

// wantedCounts follows the result where the time decides how many tasks run.
func wantedCounts(p pairing, got result) counts {
	want, fixed := map[string]counts{
		"steady": {ran: 20}, "enqueue": {waiting: 200}, "batch": {waiting: 200}, "burst": {ran: 200}, "wide": {ran: 200},
		"failover": {ran: 2}, "overdue": {ran: 2000}, "idle": {}, "election": {ran: 20}, "takeover": {ran: 20},
		"groups": {ran: 200}, "tenants-snooze": {ran: 20}, "million-groups": {ran: 2},
		"commit": {ran: 21}, "relay": {waiting: 200}, "atomic": {waiting: 200}, "relay-idle": {waiting: 1},
		"answer": {ran: 10}, "waiters": {ran: 100},
	}[p.workload.name]
	switch {
	case p.workload.name == "tenants" && p.system.features&groupRules != 0:
		want.ran = 61 // two streams, and the tasks that wait for the new leader
	case p.workload.name == "tenants":
		want.ran = 40
	case p.workload.name == "million-groups-due":
		want.ran = max(got.Ran, 1)
	case p.workload.name == "rate":
		want = counts{ran: max(got.Ran, 1), waiting: 200 - got.Ran}
	case p.workload.name == "tenants-snooze" && got.Figures[0].Over:
		want = counts{ran: got.Ran, waiting: 20 - got.Ran}
	case !fixed:
		// The stream lasts until the standby has run a task of its own.
		want.ran = max(got.Ran, 5)
	}
	return want
}

func TestClusterResultsAreSavedAndLoaded(t *testing.T) {
	t.Parallel()
	dir, saved := t.TempDir(), filepath.Join(t.TempDir(), "results.jsonl")
	cfg := tiny(t, "-dir", dir, "-members=3", "-systems=delayq,floor", "-workloads=enqueue,failover", "-save", saved)
	var measured, loaded strings.Builder
	if err := run(t.Context(), cfg, &measured, io.Discard); err != nil {
		t.Fatal(err)
	}
	wantEmpty(t, dir)
	if err := run(t.Context(), cfg, io.Discard, io.Discard); !errors.Is(err, os.ErrExist) {
		t.Errorf("saving over results: got %v, want a refusal", err)
	}
	if err := run(t.Context(), tiny(t, "-load", saved), &loaded, io.Discard); err != nil {
		t.Fatal(err)
	}
	if loaded.String() != measured.String() || !strings.Contains(loaded.String(), "etcd members: 3") {
		t.Errorf("loaded:\n%s\nwant three members, and as measured:\n%s", &loaded, &measured)
	}
}

func TestSystemWithoutItsServerIsLeftOut(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var out, progress strings.Builder
	if err := run(t.Context(), tiny(t, "-systems=asynq,floor", "-workloads=enqueue"), &out, &progress); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(progress.String(), "leaving out asynq: redis-server is not installed") {
		t.Errorf("want the reason for leaving out asynq, got:\n%s", &progress)
	}
	if report := out.String(); strings.Contains(report, "asynq") || !strings.Contains(report, "\n- floor: ") {
		t.Errorf("want the floor alone, with its settings, got:\n%s", report)
	}
}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestServedEndpointIsLeftWithNoKeys(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	useServer := writerFunc(func(line string) {
		defer interrupt()
		endpoint := strings.TrimSpace(line)
		var out strings.Builder
		if err := run(ctx, tiny(t, "-endpoint", endpoint, "-systems=delayq,floor", "-workloads=enqueue,atomic"), &out, io.Discard); err != nil {
			t.Error(err)
		}
		if rows := strings.Count(out.String(), "| enqueue |"); rows != 2 {
			t.Errorf("want a row for each system, got:\n%s", &out)
		}
		client, err := dial(ctx, endpoint)
		if err != nil {
			t.Error(err)
			return
		}
		defer client.Close()
		if left, err := client.Get(ctx, "/", clientv3.WithPrefix(), clientv3.WithCountOnly()); err != nil || left.Count > 0 {
			t.Errorf("keys left: %v, %v", left, err)
		}
	})
	if err := run(ctx, tiny(t, "-serve", "-dir", dir), useServer, io.Discard); err != nil {
		t.Error(err)
	}
	wantEmpty(t, dir)
}

func TestInterruptKeepsResultsAndCleansUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var out strings.Builder
	err := run(ctx, tiny(t, "-dir", dir, "-systems=delayq,floor", "-workloads=enqueue"), &out, writerFunc(func(string) { interrupt() }))
	if err == nil || strings.Count(out.String(), "| enqueue |") != 1 {
		t.Errorf("want an error and the first trial's row, got %v and:\n%s", err, &out)
	}
	wantEmpty(t, dir)
}
