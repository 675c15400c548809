package index

import (
	"context"
	"sync"
)

// firstWatch tells when the feed is in place. A read before then would have to be repeated.
type firstWatch struct {
	watched     chan struct{}
	markWatched func()
}

func newFirstWatch() firstWatch {
	watched := make(chan struct{})
	return firstWatch{watched, sync.OnceFunc(func() { close(watched) })}
}

// AwaitWatch waits until the index is being followed, or ctx ends.
func (f firstWatch) AwaitWatch(ctx context.Context) {
	select {
	case <-f.watched:
	case <-ctx.Done():
	}
}
