package main

import (
	"slices"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 1.5: {1, 2}, 2: {1, 2, 90}, 3: {1, 2, 4, 90}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestPercentile(t *testing.T) {
	for _, c := range []struct{ n, p, want int }{{1, 99, 1}, {20, 99, 20}, {2000, 99, 1981}, {10, 0, 1}} {
		values := make([]int, c.n)
		for i := range values {
			values[i] = i + 1
		}
		if got := percentile(values, c.p); got != c.want {
			t.Errorf("percentile %d of 1 to %d = %d, want %d", c.p, c.n, got, c.want)
		}
	}
}

func TestTallySeesEarlyRepeatedAndMissingRuns(t *testing.T) {
	account, due := newTally(), time.Unix(1000, 0)
	tasks := account.plan(4, due)
	account.started(tasks[0].id, due)
	account.started(tasks[1].id, due.Add(-time.Nanosecond))
	account.started(tasks[2].id, due.Add(time.Second))
	account.started(tasks[2].id, due.Add(time.Minute))

	if got, want := account.counts(), (counts{ran: 3, waiting: 1, early: 1, repeated: 1}); got != want {
		t.Errorf("counts = %+v, want %+v", got, want)
	}
	if got, want := account.lateness(due), []time.Duration{-1, 0, time.Second}; !slices.Equal(got, want) {
		t.Errorf("lateness = %v, want %v", got, want)
	}
}

func TestDisplacement(t *testing.T) {
	for _, c := range []struct {
		dueInStartOrder []int64
		want            int
	}{{[]int64{1, 2, 3}, 0}, {[]int64{2, 3, 4, 1}, 3}, {[]int64{3, 1, 2, 4}, 2}, {[]int64{1, 1, 1}, 0}, {[]int64{1, 2, 1, 2}, 1}} {
		account := newTally()
		for i, due := range c.dueInStartOrder {
			account.started(account.planOne(time.Unix(due, 0)).id, time.Unix(int64(100+i), 0))
		}
		if got := account.displacement(); got != c.want {
			t.Errorf("displacement of %v = %d, want %d", c.dueInStartOrder, got, c.want)
		}
	}
}
