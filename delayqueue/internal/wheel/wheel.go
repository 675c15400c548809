// Package wheel shares leases between keys that end at about the same time.
//
// etcd expires at most a thousand leases a second, so a lease for each task
// would fall behind in any burst. Here each lease is a bucket of a timing wheel.
package wheel

import (
	"context"
	"maps"
	"math/bits"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
)

const (
	// bucketsPerDelay sets the precision: a lease ends at most 1/256 of the delay,
	// or a second, after the time asked for.
	bucketsPerDelay = 256
	// maxKeys bounds the stall when a lease ends and its keys go in one revision.
	maxKeys = 1000
)

// Wheel hands out shared leases. It is safe for concurrent use.
type Wheel struct {
	store backend.Store

	mu      sync.Mutex
	buckets map[int64]*bucket // the lease being filled, by its end in Unix seconds
}

type bucket struct {
	keys int // guarded by Wheel.mu
	// lease is set, unless the grant failed, before granted is closed.
	lease   backend.Lease
	granted chan struct{}
}

// New returns an empty wheel.
func New(store backend.Store) *Wheel {
	return &Wheel{store: store, buckets: make(map[int64]*bucket)}
}

// Lease returns a lease that ends at or just after a time, with room for a
// number of keys.
func (w *Wheel) Lease(ctx context.Context, at time.Time, keys int) (backend.Lease, error) {
	for {
		end := bucketEnd(at, time.Now())
		b, first := w.reserve(end, keys)
		if first {
			return w.grant(ctx, b, end)
		}
		select {
		case <-b.granted:
			if b.lease != 0 {
				return b.lease, nil
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// Forget stops handing out a lease that has ended.
func (w *Wheel) Forget(lease backend.Lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.buckets, func(_ int64, b *bucket) bool { return b.lease == lease })
}

// reserve makes room in the bucket that ends at end. The first to use a bucket must
// grant its lease.
func (w *Wheel) reserve(end int64, keys int) (b *bucket, first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b = w.buckets[end]
	if first = b == nil || b.keys+keys > maxKeys; first {
		now := time.Now().Unix()
		maps.DeleteFunc(w.buckets, func(end int64, _ *bucket) bool { return end <= now })
		b = &bucket{granted: make(chan struct{})}
		w.buckets[end] = b
	}
	b.keys += keys
	return b, first
}

func (w *Wheel) grant(ctx context.Context, b *bucket, end int64) (backend.Lease, error) {
	lease, err := w.store.Grant(ctx, time.Until(time.Unix(end, 0)))
	w.mu.Lock()
	defer w.mu.Unlock()
	defer close(b.granted)
	if err != nil {
		b.keys = maxKeys // so that the next caller starts another
		return 0, err
	}
	b.lease = lease
	return lease, nil
}

// bucketEnd rounds a time up to the end of its bucket, in Unix seconds. Widths are
// powers of two, so that callers at different moments agree on the ends. A bucket
// ends at least a second from now, which gives a write time to land on it.
func bucketEnd(at, now time.Time) int64 {
	delay := max(at.Sub(now), time.Second)
	width := int64(1) << bits.Len64(uint64(delay/time.Second/bucketsPerDelay/2))
	seconds := now.Add(delay + time.Second - 1).Unix()
	return (seconds + width - 1) / width * width
}
