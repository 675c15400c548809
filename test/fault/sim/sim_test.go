package sim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/delayq/delayq/test/fault/internal/history"
)

var (
	seeds    = flag.Uint64("seeds", 50, "how many seeds to run, from 1")
	onlySeed = flag.Uint64("seed", 0, "the one seed to run")
)

func TestPromisesHoldUnderFaults(t *testing.T) {
	first, last := uint64(1), *seeds
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { judge(t, simulate(t, seed)) })
		})
	}
}

// judge fails the test if a promise is broken, and shows the first culprit's entries.
func judge(t *testing.T, entries []history.Entry) {
	report := history.Check(entries)
	for _, violation := range report.Violations {
		t.Error(violation)
	}
	if !t.Failed() || len(report.Violations) == 0 {
		return
	}
	subject := report.Violations[0].Subject
	for _, e := range entries {
		if e.Call != nil && e.Call.ID == subject || e.Attempt != nil && e.Attempt.ID == subject ||
			e.Change != nil && (e.Change.ID == subject || e.Change.Folder == "consumer") || e.Seen != nil && e.Seen.Cursor == subject {
			line, _ := json.Marshal(e)
			t.Logf("%s", line)
		}
	}
}
