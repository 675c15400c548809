//go:build unix

package main

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/delayq/delayq/test/fault/internal/cluster"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// A process has grown if it stays above one and a half times its early size, plus this.
const (
	heapSlack      = 4 << 20
	goroutineSlack = 20
)

// fewestSamples in a quarter of a life outlast the backlog that one fault leaves.
const fewestSamples = 8

// sample is the size of a process. Heap is the bytes left after a collection.
// Goroutines leaves out those of the [workload.Load].
type sample struct {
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

func reportSamples(ctx context.Context, load *workload.Load) {
	for ; ctx.Err() == nil; cluster.Sleep(ctx, sampleEvery) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		notify(notice{Sample: &sample{Heap: stats.HeapAlloc, Goroutines: runtime.NumGoroutine() - load.Goroutines()}})
	}
}

func (l *life) length() time.Duration { return time.Duration(len(l.samples)) * sampleEvery }

// byRole parts a consumer's time as the leader from the rest: a leader is larger.
func (l *life) byRole() (roles []*life) {
	for leading, suffix := range map[bool]string{false: "", true: " as leader"} {
		samples := slices.DeleteFunc(slices.Clone(l.samples), func(s sample) bool { return s.Leading != leading })
		if len(samples) > 0 {
			roles = append(roles, &life{job: l.job, name: l.name + suffix, samples: samples})
		}
	}
	return roles
}

func (l *life) leading() bool { return l.samples[0].Leading }

// ends returns the first and the last quarter of the samples.
func (l *life) ends() (early, late []sample) {
	quarter := (len(l.samples) + 3) / 4
	return l.samples[:quarter], l.samples[len(l.samples)-quarter:]
}

// judged reports whether a life is long enough to tell if it grew.
func (l *life) judged() bool {
	_, late := l.ends()
	return len(late) >= fewestSamples
}

// grew tells a leak from a burst of work by whether every late sample is large.
func (l *life) grew() bool {
	early, late := l.ends()
	if !l.judged() {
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
