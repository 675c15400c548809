package state_test

import (
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

func TestALoopOfShortSnoozesIsSlowed(t *testing.T) {
	ms := func(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
	type times = []int64 // in milliseconds
	slowed := times{0, 10, 20, 40, 80, 160, 320, 640, 999, 999}
	for name, row := range map[string]struct {
		asked, want times
		ran         map[int]int64 // by attempt, if it took any time
		notAfter    int64
		cutHistory  bool
	}{
		"no delay":              {asked: make(times, 10), want: slowed},
		"while space is short":  {asked: make(times, 10), want: slowed, cutHistory: true},
		"short delays":          {asked: times{50, 50, 50}, want: times{50, 80, 160}},
		"never less than asked": {asked: times{0, 90, -5}, want: times{0, 90, 160}},
		"long delays":           {asked: times{0, 0, 100, 100, 0}, want: times{0, 10, 100, 100, 0}},
		"after a second":        {asked: times{1000, 1000, 0}, want: times{1000, 1000, 0}},
		"real work":             {asked: make(times, 6), ran: map[int]int64{3: 100}, want: times{0, 10, 20, 0, 0, 10}},
		"it expires soon":       {asked: make(times, 3), notAfter: 5, want: make(times, 3)},
		"it expires later":      {asked: make(times, 10), notAfter: 100_000, want: slowed},
	} {
		task, clock := running, now
		if row.notAfter != 0 {
			task.NotAfter = now.Add(ms(row.notAfter))
		}
		var got times
		for i, asked := range row.asked {
			task.Claim.Started, clock = clock, clock.Add(ms(row.ran[i]))
			next, err := state.End(token, state.Result{Outcome: layout.OutcomeSnoozed, Delay: ms(asked)})(task, clock)
			if err != nil || next.Event != layout.Snoozed {
				t.Fatalf("%s: the task is %s, with error %v", name, next.Event, err)
			}
			if row.cutHistory {
				next = state.WithLastAttempt(next)
			}
			got = append(got, next.Due.Sub(clock).Milliseconds())
			task.Record, clock = next, next.Due
		}
		if !slices.Equal(got, row.want) {
			t.Errorf("%s: it waited %d ms, want %d", name, got, row.want)
		}
	}
}
