// The race detector keeps memory that a child would be charged for.

//go:build linux && !race

package main

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
)

// Figures of time depend on the machine, so this asserts only that every answer is right.
func TestEveryCaseGetsRightAnswersAtATinyScale(t *testing.T) {
	program.DependOnSources("../..")
	var out strings.Builder
	err := run(t.Context(), settings{store: etcdStore, scale: 0.005, cases: allCases}, &out)
	if err != nil && !errors.Is(err, errMissed) {
		t.Fatal(err)
	}
	unreported := slices.ContainsFunc(caseNames(), func(name string) bool { return !strings.Contains(out.String(), "| "+name+" | peak memory") })
	if unreported || strings.Contains(out.String(), rightAnswer) {
		t.Errorf("a case has no figure, or a wrong answer:\n%s", &out)
	}
}

func TestAChildsPeakIsItsOwn(t *testing.T) {
	const large = 100 * mebibyte
	runtime.KeepAlive(payloadOf(int(2 * large)))
	for blockSize, wantLarge := range map[string]bool{"bs=1M": false, "bs=100M": true} {
		p, err := start(t.Context(), program.Find(t, "dd"), "if=/dev/zero", "of=/dev/null", "count=1", blockSize)
		if err != nil {
			t.Fatal(err)
		}
		if err := p.wait(); err != nil {
			t.Fatal(err)
		}
		if p.peak() >= large != wantLarge {
			t.Errorf("dd with %s had a peak of %v", blockSize, p.peak())
		}
	}
}

func TestAChecklistNeedsEveryTaskWhole(t *testing.T) {
	c := newChecklist(2, []byte("xxx"))
	line := func(n int, payload string) []byte {
		return []byte(`{"id":"` + taskID(n) + `","payload":"` + payload + `"}`)
	}
	c.seeLine(line(0, "xxx"))
	c.seeLine(line(0, "xxx"))
	c.seeLine(line(1, "xx"))
	c.see(task{ID: taskID(1), Payload: "xx"})
	if c.err() == nil {
		t.Error("one task twice and one cut short passed for two")
	}
	if c.seeLine(line(1, "xxx")); c.err() != nil {
		t.Error(c.err())
	}
}
