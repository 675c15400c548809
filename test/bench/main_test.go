package main

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestMain(m *testing.M) {
	playRole()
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

func TestEveryTaskRunsOnceAndNoneEarly(t *testing.T) {
	t.Parallel()
	want := map[string]counts{
		"steady": {ran: 20}, "enqueue": {waiting: 200}, "batch": {waiting: 200}, "burst": {ran: 200}, "failover": {ran: 2},
	}
	for _, p := range tiny(t).round(0) {
		t.Run(p.workload.name+"/"+p.system.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			got, err := measure(t.Context(), tiny(t, "-dir", dir), p)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(summary(got))
			expected, fixed := want[p.workload.name]
			if !fixed {
				// The stream lasts until the standby has run a task of its own.
				expected.ran = max(got.counts.ran, 5)
			}
			if got.counts != expected {
				t.Errorf("counts = %+v, want %+v", got.counts, expected)
			}
			for _, f := range got.figures {
				if f.value <= 0 {
					t.Errorf("%s = %v, want it positive", f.name, f.value)
				}
			}
			wantEmpty(t, dir)
		})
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
		if err := run(ctx, tiny(t, "-endpoint", endpoint, "-workloads=enqueue"), &out, io.Discard); err != nil {
			t.Error(err)
		}
		if rows := strings.Count(out.String(), "| enqueue |"); rows != len(systems) {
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
	err := run(ctx, tiny(t, "-dir", dir, "-workloads=enqueue"), &out, writerFunc(func(string) { interrupt() }))
	if err == nil || strings.Count(out.String(), "| enqueue |") != 1 {
		t.Errorf("want an error and the first trial's row, got %v and:\n%s", err, &out)
	}
	wantEmpty(t, dir)
}
