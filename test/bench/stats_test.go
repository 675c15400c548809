package main

import (
	"slices"
	"strings"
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
	if got, want := account.lateness(), []time.Duration{-1, 0, time.Second}; !slices.Equal(got, want) {
		t.Errorf("lateness = %v, want %v", got, want)
	}
}

func TestTable(t *testing.T) {
	one, many := workload{name: "one"}, workload{name: "many", comparedWith: "one"}
	ours, base := system{name: "ours"}, system{name: floorName}
	got := table([]result{
		{pairing{one, ours}, []figure{{"rate", 900}}, counts{early: 1}},
		{pairing{one, base}, []figure{{"rate", 400}}, counts{}},
		{pairing{many, ours}, []figure{{"rate", 800}, {"wait", 2.5}}, counts{}},
		{pairing{one, ours}, []figure{{"rate", 100}}, counts{early: 1, repeated: 3}},
		{pairing{one, ours}, []figure{{"rate", 200}}, counts{}},
	})
	want := `
| one | rate | ours | 3 | 200 | 100–900 | 0.50x | 2 | 3 |
| one | rate | floor | 1 | 400 | 400–400 | 1.00x | 0 | 0 |
| many | rate | ours | 1 | 800 | 800–800 | 2.00x | 0 | 0 |
| many | wait | ours | 1 | 2.50 | 2.50–2.50 | – | 0 | 0 |
`
	if !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s\nwant it to end with:%s", got, want)
	}
}
