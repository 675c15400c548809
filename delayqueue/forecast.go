package delayqueue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	maxForecastSteps = 96
	maxForecastStep  = 365 * 24 * time.Hour
)

// Forecast returns how many waiting tasks fall due in each of the next steps of
// time: up to 96 of them, of up to a year each. It leaves out schedules' ticks.
func (q *Queue) Forecast(ctx context.Context, step time.Duration, steps int) ([]int64, error) {
	if step <= 0 || step > maxForecastStep || steps < 1 || steps > maxForecastSteps {
		return nil, fail("forecast", "", fmt.Errorf("%w: a forecast has 1 to %d steps of up to a year, not %d of %v",
			ErrInvalid, maxForecastSteps, steps, step))
	}
	ranges := make([]backend.Range, steps)
	for i, start := 0, q.ledger.Now(); i < steps; i, start = i+1, start.Add(step) {
		ranges[i] = q.ledger.Keys.Due.Between(layout.Edge(start), layout.Edge(start.Add(step)))
	}
	var counts []int64
	for some := range slices.Chunk(ranges, backend.MaxOperations) {
		more, err := q.ledger.Store.Count(ctx, some...)
		if err != nil {
			return nil, fail("forecast", "", err)
		}
		counts = append(counts, more...)
	}
	return counts, nil
}
