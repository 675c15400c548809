package sim_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

const shortestTakeover = 100 * time.Millisecond

// kind is how one consumer is set up.
type kind struct {
	takeover    time.Duration
	concurrency int
	release1    bool
}

// takeoverKinds are the consumers of a seed with takeover. Those with one handler are often
// busy while work is overdue, and so are probed.
var takeoverKinds = []kind{
	{takeover: shortestTakeover},
	{takeover: shortestTakeover, concurrency: 1},
	{takeover: 500 * time.Millisecond},
	{takeover: 300 * time.Millisecond, concurrency: 1},
	{concurrency: 1},
	{concurrency: 1, release1: true},
}

// Here the takeover time is too short for every leader, since each pauses for longer. A
// consumer's time doubles from its second replacement on, so after four it outlasts the pause.
func TestLeadersStopChanging(t *testing.T) {
	const pause, most = 5 * shortestTakeover, 4 * (places - firstConsumer)
	forEachSeed(t, 5, func(t *testing.T, seed uint64) {
		w := newWorld(t, seed, workload.Light())
		w.kinds = []kind{{takeover: shortestTakeover}}
		entries := w.run(func() {
			for range 60 {
				time.Sleep(pause + w.upTo(pause))
				w.leader().link.freeze(pause)
			}
		})
		report := history.Check(entries)
		judge(t, entries, report.Violations)
		if report.Takeovers == 0 || report.Takeovers > most {
			t.Errorf("leaders were replaced %d times, want from 1 to %d", report.Takeovers, most)
		}
	})
}
