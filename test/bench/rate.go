package main

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	rateSpan = 30 * time.Second
	// rateSlack is how far ahead of its rate a group may be.
	rateSlack = 100 * time.Millisecond

	excessName = "worst excess over the bound (starts)"
)

// groupRate runs a group that has twice the tasks that its rate allows in the
// span, and measures by the start times in the claims.
func groupRate(ctx context.Context, t *trial) ([]figure, error) {
	rate, span := t.target.Groups.Rate, t.scale.duration(rateSpan, time.Second)
	allowed := rate * span.Seconds()
	tasks := t.target.Groups.assign(t.tally.plan(int(2*allowed), time.Now()))
	if err := t.storeAll(ctx, tasks); err != nil {
		return nil, err
	}
	consuming, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var starts []time.Time
	err := t.queue.Consume(consuming, consumer{
		handlers: handlers,
		count:    len(tasks),
		joined:   func() {},
		claimed: func(at time.Time) {
			mu.Lock()
			defer mu.Unlock()
			if starts = append(starts, at); at.Sub(starts[0]) >= span {
				stop()
			}
		},
		handle: func(_ context.Context, id string) { t.tally.started(id, time.Now()) },
	})
	if err != nil || ctx.Err() != nil {
		return nil, err // The trial knows why its context ended.
	}
	slices.SortFunc(starts, time.Time.Compare)
	inSpan, _ := slices.BinarySearchFunc(starts, starts[0].Add(span), time.Time.Compare)
	return []figure{
		{Name: "share of the rate (%)", Value: 100 * float64(inSpan) / allowed},
		{Name: excessName, Value: worstExcess(starts, rate)},
	}, nil
}

// worstExcess is the most by which the starts in any T seconds pass the promised
// rate × (T + 0.1) + 1. It is negative if they all stay under. The starts are sorted.
func worstExcess(starts []time.Time, rate float64) float64 {
	worst := math.Inf(-1)
	for first := range starts {
		for last := first; last < len(starts); last++ {
			window := starts[last].Sub(starts[first]) + rateSlack
			// Multiplying first keeps a bound that is a whole number exact.
			bound := rate*float64(window)/float64(time.Second) + 1
			worst = max(worst, float64(last-first+1)-bound)
		}
	}
	return worst
}
