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

// A process has grown if it ends at half as much again as it began, plus this.
const (
	heapSlack      = 4 << 20
	goroutineSlack = 20
)

// longLife is the age from which a process is judged for growth.
const longLife = time.Minute

// sample is the size of a process. Heap is the bytes left after a collection.
type sample struct {
	Age        time.Duration
	Heap       uint64
	Goroutines int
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

// ends returns the medians of the first and the last quarter of the life.
func (l *life) ends() (early, late sample) {
	quarter := (len(l.samples) + 3) / 4
	return typical(l.samples[:quarter]), typical(l.samples[len(l.samples)-quarter:])
}

func (l *life) grew() bool {
	early, late := l.ends()
	return l.age() >= longLife &&
		(late.Heap > early.Heap*3/2+heapSlack || late.Goroutines > early.Goroutines*3/2+goroutineSlack)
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
