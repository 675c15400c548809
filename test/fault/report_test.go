//go:build unix

package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

func TestReportSeparatesLoneFaultsFromPairs(t *testing.T) {
	var out strings.Builder
	report{seed: 7, elapsed: time.Minute, recoveries: []recovery{
		{[]string{"kill"}, 4 * time.Second, 3 * time.Second},
		{[]string{"kill"}, 4 * time.Second, time.Second},
		{[]string{"kill"}, 6 * time.Second, 2 * time.Second},
		{[]string{"kill", "cut"}, 7 * time.Second, 5 * time.Second},
	}}.print(&out)
	for _, want := range []string{
		"| 7 | 1m0s | 5 |",
		"| kill | 3 | 4.00 s | 6.00 s | 2.00 s | 3.00 s |",
		"| two at once | 1 | 7.00 s | 7.00 s | 5.00 s | 5.00 s |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
}

func TestWhatFailsARun(t *testing.T) {
	// growing is a process that gains so much with each of 100 samples.
	growing := func(heap uint64, goroutines int) []*life {
		l := &life{}
		for i := range 100 {
			l.samples = append(l.samples, sample{Heap: 4<<20 + uint64(i)*heap, Goroutines: 30 + i*goroutines})
		}
		return []*life{l}
	}
	spiked := growing(0, 0)
	spiked[0].samples[99].Heap = 1 << 30
	promoted := growing(0, 0)
	for i := 50; i < 100; i++ {
		promoted[0].samples[i].Leading, promoted[0].samples[i].Goroutines = true, 150
	}

	for name, c := range map[string]struct {
		report report
		fails  bool
	}{
		"a flat process":   {report{lives: growing(0, 0)}, false},
		"one spike":        {report{lives: spiked}, false},
		"a promotion":      {report{lives: promoted[0].byRole()}, false},
		"a heap leak":      {report{lives: growing(200<<10, 0)}, true},
		"a goroutine leak": {report{lives: growing(0, 1)}, true},
		"no leader judged": {report{elapsed: longRun, lives: growing(0, 0)}, true},
		"an early end":     {report{halt: errors.New("stuck")}, true},
		"a violation":      {report{Report: history.Report{Violations: make([]history.Violation, 1)}}, true},
	} {
		if failures := c.report.failures(); (len(failures) > 0) != c.fails {
			t.Errorf("%s: the failures are %q, want some: %v", name, failures, c.fails)
		}
	}
}
