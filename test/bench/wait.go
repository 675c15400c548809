package main

import (
	"context"
	"time"
)

// receive returns a channel's next value, or why the context ended.
func receive[T any](ctx context.Context, from <-chan T) (T, error) {
	select {
	case value := <-from:
		return value, nil
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// await polls a condition. No figure depends on how soon it notices, since
// times are taken in the handlers.
func await(ctx context.Context, met func() bool) error {
	for !met() {
		if _, err := receive(ctx, time.After(20*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}
