package delayqueue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

// wantGroups checks a line for each group, and then the line "partial" if the stats are.
func (w *world) wantGroups(options delayqueue.GroupStatsOptions, want ...string) delayqueue.GroupStats {
	w.Helper()
	stats, err := w.q.GroupStats(w.ctx, options)
	w.check(err)
	var got []string
	for _, g := range stats.Groups {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s rule=%s ready=%d running=%d %s %s", g.Group, g.Rule, g.Ready, g.Running, g.Reason, g.WaitsFor)))
	}
	if stats.Partial {
		got = append(got, "partial")
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the groups are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return stats
}

func TestGroupStatsSayWhoIsBehindAndWhy(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.wantGroups(delayqueue.GroupStatsOptions{})
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "租户/*", Concurrency: 2}))
		w.check(w.q.SetGroup(w.ctx, delayqueue.GroupRule{Pattern: "order", Ordered: true}))
		w.check(w.q.PauseGroup(w.ctx, "租户"))
		block, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, block)
		for i, group := range []string{"租户/1", "租户/1", "order", "free", ""} {
			w.enqueue(delayqueue.Request{ID: fmt.Sprint("r", i), Group: group})
			defer close(receive(w, deliveries).result)
		}
		oldest := w.enqueue(delayqueue.Request{Group: "租户/1", Priority: -1})
		for _, r := range []delayqueue.Request{
			{Group: "租户"}, {Group: "order"}, {Group: "租户/1", Priority: 7}, {Group: "租户/1", Delay: time.Hour}, {Group: "idle", Delay: time.Hour},
		} {
			time.Sleep(time.Millisecond) // so that no two are equally far behind
			w.enqueue(r)
		}

		const tenant = "租户/1 rule=租户/* ready=2 running=2 group_concurrency"
		const paused = "租户 rule= ready=1 running=0 group_paused"
		stats := w.wantGroups(delayqueue.GroupStatsOptions{}, tenant, paused, "order rule=order ready=1 running=1 group_order r2", "free rule= ready=0 running=1")
		equal(w, "the oldest due time", stats.Groups[0].OldestReady, oldest.Due)
		w.wantGroups(delayqueue.GroupStatsOptions{Limit: 1}, tenant, "partial")
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "租户/*"}, tenant)
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "租户"}, paused)
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "idle"})
		w.check(w.q.Pause(w.ctx))
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "order"}, "order rule=order ready=1 running=1 paused")
	})
}

func (w *world) wantReads(meter *readtest.Meter, calls, keys int) {
	w.Helper()
	if got := meter.Take(); got.Calls > calls || got.Keys > keys {
		w.Errorf("%d calls listed %d keys, want at most %d and %d", got.Calls, got.Keys, calls, keys)
	}
}

func TestGroupStatsSeePastABacklog(t *testing.T) {
	onEachBackend(t, func(w *world) {
		w.enqueueAll(numbered(2500, delayqueue.Request{Group: "t/big"}))
		for _, group := range []string{"t/a", "t/z", "u"} {
			w.enqueue(delayqueue.Request{Group: group})
		}
		w.enqueue(delayqueue.Request{Priority: 1})
		q, meter := w.metered()
		w.q = q
		stats, err := w.q.GroupStats(w.ctx, delayqueue.GroupStatsOptions{})
		w.check(err)
		w.wantReads(meter, 20, 1400)
		ready := make(map[string]int64)
		for _, g := range stats.Groups {
			ready[g.Group] = g.Ready
		}
		equal(w, "the ready tasks", fmt.Sprint(ready), "map[t/a:1 t/big:2500 t/z:1 u:1]")
		equal(w, "partial", stats.Partial, false)
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "t/z*"}, "t/z rule= ready=1 running=0 no_consumer")
	})
}

func TestGroupStatsOfVeryManyGroupsAreBounded(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := numbered(9000, delayqueue.Request{Delay: time.Hour})
		for i := range requests {
			requests[i].Group = requests[i].ID
		}
		w.enqueueAll(requests)
		w.enqueue(delayqueue.Request{Group: "late"})
		const late = "late rule= ready=1 running=0 no_consumer"
		q, meter := w.metered()
		w.q = q
		w.wantGroups(delayqueue.GroupStatsOptions{}, late)
		w.wantReads(meter, 10, 10)

		// The oldest tasks are all of one group, so the other groups are looked for in the lanes.
		w.enqueueAll(numbered(999, delayqueue.Request{ID: "late", Group: "late"}))
		time.Sleep(time.Hour)
		meter.Take()
		w.wantGroups(delayqueue.GroupStatsOptions{Limit: 1}, "late rule= ready=1000 running=0 no_consumer", "partial")
		w.wantReads(meter, 45, 9300)

		// The oldest tasks name enough groups.
		_, err := q.Bulk(w.ctx, delayqueue.ActionCancel, delayqueue.BulkOptions{Filter: delayqueue.Filter{Group: "late"}})
		w.check(err)
		meter.Take()
		w.wantGroups(delayqueue.GroupStatsOptions{Limit: 1}, "00000 rule= ready=1 running=0 no_consumer", "partial")
		w.wantReads(meter, 10, 1010)
	})
}

func TestGroupStatsCountEveryPriority(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for priority := delayqueue.MinPriority; priority <= delayqueue.MaxPriority; priority++ {
			w.enqueue(delayqueue.Request{Group: "g", Priority: priority})
		}
		w.wantGroups(delayqueue.GroupStatsOptions{Pattern: "g"}, "g rule= ready=201 running=0 no_consumer")
	})
}

func TestGroupStatsRefuseBadOptions(t *testing.T) {
	onFakeTime(t, func(w *world) {
		for want, options := range map[string]delayqueue.GroupStatsOptions{
			"the limit is -1, and must be from 1 to 100":  {Limit: -1},
			"the limit is 101, and must be from 1 to 100": {Limit: 101},
			`the pattern is "a*b"`:                        {Pattern: "a*b"},
		} {
			_, err := w.q.GroupStats(w.ctx, options)
			if w.wantError(err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), want) {
				w.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
