// Package format keeps this release away from data that a later one has written.
//
// A new stored format takes a new folder under the prefix. To this release a queue that
// had moved there would look empty, and tasks put beside it would never run.
package format

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Check fails with [backend.ErrNewerFormat] if a prefix holds a later format. A login that may not read
// those keys passes the check.
func Check(ctx context.Context, store backend.Store, prefix string) error {
	for rest := layout.LaterFormats(prefix); rest.Start < rest.End; {
		page, err := store.List(ctx, backend.Query{Range: rest, Limit: 1, KeysOnly: true, Wide: true})
		if errors.Is(err, backend.ErrDenied) {
			return nil
		}
		if err != nil || len(page.Entries) == 0 {
			return err
		}
		key := page.Entries[0].Key
		if name, ok := layout.FormatOf(prefix, key); ok {
			return fmt.Errorf("%w: %q has data in format %s, and this release reads only %s; nothing was changed, so upgrade delayq",
				backend.ErrNewerFormat, prefix, name, layout.Format)
		}
		rest.Start = layout.NextInFormat(prefix, key)
	}
	return nil
}

// Checked returns a store that reads and writes nothing until [Check] has passed once.
func Checked(store backend.Store, prefix string) backend.Store {
	return &checked{Store: store, prefix: prefix}
}

type checked struct {
	backend.Store
	prefix string
	passed atomic.Bool
}

func (c *checked) check(ctx context.Context) error {
	if c.passed.Load() {
		return nil
	}
	if err := Check(ctx, c.Store, c.prefix); err != nil {
		return err
	}
	c.passed.Store(true)
	return nil
}

func (c *checked) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if err := c.check(ctx); err != nil {
		return nil, 0, err
	}
	return c.Store.Get(ctx, refs...)
}

func (c *checked) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if err := c.check(ctx); err != nil {
		return backend.Page{}, err
	}
	return c.Store.List(ctx, query)
}

func (c *checked) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return c.Store.Count(ctx, ranges...)
}

func (c *checked) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return c.Store.Commit(ctx, changes...)
}

func (c *checked) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	if err := c.check(ctx); err != nil {
		return func(yield func(backend.Update, error) bool) { yield(backend.Update{}, err) }
	}
	return c.Store.Watch(ctx, keys, from)
}

func (c *checked) Grant(ctx context.Context, ttl time.Duration) (backend.Lease, error) {
	if err := c.check(ctx); err != nil {
		return 0, err
	}
	return c.Store.Grant(ctx, ttl)
}
