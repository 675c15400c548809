//go:build unix

package main

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/delayq/delayq/test/fault/cluster"
)

// A process has grown if it stays above one and a half times its early size, plus this.
const (
	heapSlack      = 4 << 20
	goroutineSlack = 20
)

// fewestSamples in a quarter of a life outlast the backlog that one fault leaves.
const fewestSamples = 8

// sample is the size of a process. Heap is the bytes left after a collection.
type sample struct {
	Age        time.Duration
	Heap       uint64
	Goroutines int
	Leading    bool
}

// life is the samples of one process, oldest first.
type life struct {
	job     job
	name    string
	samples []sample
}

func reportSamples(ctx context.Context) {
	for born := time.Now(); ctx.Err() == nil; cluster.Sleep(ctx, sampleEvery) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		notify(notice{Sample: &sample{Age: time.Since(born), Heap: stats.HeapAlloc, Goroutines: runtime.NumGoroutine()}})
	}
}

func (l *life) age() time.Duration {
	if len(l.samples) == 0 {
		return 0
	}
	return l.samples[len(l.samples)-1].Age
}

// ends returns the first and the last quarter of the samples taken in the role
// that the process ended in: a leader is larger than a standby.
func (l *life) ends() (early, late []sample) {
	alike := slices.DeleteFunc(slices.Clone(l.samples), func(s sample) bool {
		return s.Leading != l.samples[len(l.samples)-1].Leading
	})
	quarter := (len(alike) + 3) / 4
	return alike[:quarter], alike[len(alike)-quarter:]
}

// grew tells a leak from a burst of work by whether every late sample is large.
func (l *life) grew() bool {
	early, late := l.ends()
	if len(late) < fewestSamples {
		return false
	}
	was := typical(early)
	heapFell := slices.ContainsFunc(late, func(s sample) bool { return s.Heap <= was.Heap*3/2+heapSlack })
	goroutinesFell := slices.ContainsFunc(late, func(s sample) bool { return s.Goroutines <= was.Goroutines*3/2+goroutineSlack })
	return !heapFell || !goroutinesFell
}

// typical returns the median heap and the median number of goroutines.
func typical(samples []sample) sample {
	var heaps []uint64
	var goroutines []int
	for _, s := range samples {
		heaps, goroutines = append(heaps, s.Heap), append(goroutines, s.Goroutines)
	}
	return sample{Heap: median(heaps), Goroutines: median(goroutines)}
}

func median[T cmp.Ordered](values []T) (middle T) {
	if len(values) == 0 {
		return middle
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
