package main

import (
	"fmt"
	"time"
)

const (
	medianLateness = "median lateness"
	inMillis       = " (ms)"
	throughputName = "tasks a second"
)

// A figure is one measurement. Its name includes its unit.
type figure struct {
	Name  string
	Value float64
	// Over says that Value is only a lower bound: the benchmark stopped waiting after that many milliseconds.
	Over bool `json:",omitempty"`
	// Baseline is the row that a ratio is taken to. Its empty fields mean the same
	// workload, the same figure and the floor.
	Baseline rowKey `json:",omitzero"`
}

func millis(name string, d time.Duration) figure {
	return figure{Name: name + inMillis, Value: float64(d) / float64(time.Millisecond)}
}

// over is a time of which only a lower bound is known.
func over(name string, bound time.Duration) figure {
	f := millis(name, bound)
	f.Over = true
	return f
}

func throughput(tasks int, d time.Duration) figure {
	return figure{Name: throughputName, Value: float64(tasks) / d.Seconds()}
}

func (f figure) against(baseline rowKey) figure {
	f.Baseline = baseline
	return f
}

func (f figure) String() string {
	if f.Over {
		return fmt.Sprintf("over %d s", int(f.Value/1000))
	}
	return number(f.Value)
}
