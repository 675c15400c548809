package group_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func TestTheClosestRuleAppliesAndAnyPauseHolds(t *testing.T) {
	rules := group.Rules{ByPattern: map[string]layout.GroupRule{
		"*": {Rate: 1}, "t:*": {Concurrency: 2}, "t:1": {}, "t:1*": {Ordered: true},
		"t:2": {Paused: true, PauseOnly: true}, "u*": {Paused: true, Rate: 5}, "u1": {Concurrency: 3},
	}}
	for name, want := range map[string]group.Rule{
		"":     {},
		"x":    {Pattern: "*", Rate: 1},
		"t:":   {Pattern: "t:*", Concurrency: 2},
		"t:1":  {Pattern: "t:1"},
		"t:10": {Pattern: "t:1*", Concurrency: 1, Ordered: true},
		"t:2":  {Pattern: "t:*", Concurrency: 2, PausedBy: "t:2"},
		"u1":   {Pattern: "u1", Concurrency: 3, PausedBy: "u*"},
	} {
		if got := rules.For(name); got != want {
			t.Errorf("%q has %+v, want %+v", name, got, want)
		}
	}
}

func TestTheLaterReadingOfAPermitWinsInEitherOrder(t *testing.T) {
	rule := group.Rule{Concurrency: 1}
	taken := group.Usage{Permits: map[int]group.Known[layout.Permit]{1: {Revision: 5, AsOf: 6}}}
	returned := group.Usage{Permits: map[int]group.Known[layout.Permit]{1: {AsOf: 7}}}
	for i, c := range []struct {
		readings []group.Usage
		want     group.Limit
	}{
		{[]group.Usage{taken, returned}, group.NoLimit},
		{[]group.Usage{returned, taken}, group.NoLimit},
		{[]group.Usage{taken, {PermitsAsOf: 7}}, group.NoLimit},
		{[]group.Usage{taken, {PermitsAsOf: 4}}, group.Concurrency},
	} {
		var usage group.Usage
		for _, reading := range c.readings {
			usage.Merge(reading)
		}
		if got := usage.Blocks(rule, "a", 1); got != c.want {
			t.Errorf("case %d is blocked by %v, want %v", i, got, c.want)
		}
	}
}

// Three consumers with reservations of their own start tasks whenever they may, by clocks that differ.
func TestStartsKeepToTheRateInEveryPeriod(t *testing.T) {
	for seed := range uint64(60) {
		dice := rand.New(rand.NewPCG(seed, 0))
		rule := group.Rule{Rate: []float64{0.7, 19, 100, 3000}[seed%4]}
		var usage group.Usage
		var reservations [3]group.Reservation
		var starts []layout.Time
		for now := layout.Time(time.Hour); len(starts) < 300; {
			now = now.Add(time.Duration(dice.ExpFloat64() * dice.ExpFloat64() / rule.Rate / 4 * float64(time.Second)))
			consumer := dice.IntN(len(reservations))
			own, clock := &reservations[consumer], now.Add(time.Duration(consumer)*20*time.Millisecond)
			at, reserved := own.NextStart(rule, clock)
			if !reserved && usage.NextStart(rule) <= clock {
				*own, at, reserved = usage.Reserve(rule, clock, dice.IntN(200)), clock, true
				usage.Rate.Value = own.Stored
			}
			if reserved && at <= clock {
				own.Use(clock)
				starts = append(starts, clock)
			}
		}
		slices.Sort(starts)
		for i, first := range starts {
			for n, last := range starts[i:] {
				if period := last.Sub(first).Seconds(); float64(n+1) > rule.Rate*(period+0.1)+1 {
					t.Fatalf("seed %d: %d starts in %.4f s at a rate of %v", seed, n+1, period, rule.Rate)
				}
			}
		}
	}
}
