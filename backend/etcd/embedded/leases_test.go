package embedded_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
)

// BenchmarkLeases measures what timers cost the server if each has a lease of its own,
// and if they share, for the manual. Run it with -benchtime 20000x.
func BenchmarkLeases(b *testing.B) {
	for _, keysPerLease := range []int{1, 20} {
		b.Run(fmt.Sprint("keys=", keysPerLease), func(b *testing.B) { measureLeases(b, keysPerLease) })
	}
}

func measureLeases(b *testing.B, keysPerLease int) {
	options := embedded.Options{Dir: b.TempDir()}
	space := addTimers(b, options, keysPerLease)

	began := time.Now()
	restarted, err := embedded.Start(b.Context(), options)
	check(b, err)
	defer restarted.Close()
	b.ReportMetric(time.Since(began).Seconds(), "restart-s")
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	b.ReportMetric(float64(space.Live)/1e6, "database-MB")
}

// addTimers runs a server of its own, so that its memory is free afterwards.
func addTimers(b *testing.B, options embedded.Options, keysPerLease int) backend.Space {
	server, err := embedded.Start(b.Context(), options)
	check(b, err)
	defer server.Close()
	store, err := etcd.Open(b.Context(), server.URL())
	check(b, err)
	defer store.Close()
	var callers errgroup.Group
	callers.SetLimit(256)
	for first := 0; first < b.N; first += keysPerLease {
		callers.Go(func() error {
			lease, err := store.Grant(b.Context(), 365*24*time.Hour)
			if err != nil {
				return err
			}
			var change backend.Change
			for i := range keysPerLease {
				change.Writes = append(change.Writes, backend.Put(fmt.Sprintf("timer/%075d", first+i), nil, lease))
			}
			_, err = store.Commit(b.Context(), change)
			return err
		})
	}
	check(b, callers.Wait())
	space, err := store.Space(b.Context())
	check(b, err)
	return space
}
