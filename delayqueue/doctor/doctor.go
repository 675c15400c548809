// Package doctor examines a store and the queues in it, and says what is wrong and
// what to do about it. It is safe to run against queues that are in use.
package doctor

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Options say what to examine. The zero value is every queue under the default
// prefix.
type Options struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Prefix is as in [delayqueue.Options].
	Prefix string
	// Queue, if set, confines the checks to one queue's keys, and so suits a login
	// that may use no others.
	Queue string
}

// Check examines a store. Whatever goes wrong is a finding, and if the store cannot
// be read it is the last one.
//
// Check reads every task, in flat memory. It writes one key, on a lease, and
// removes it again. No queue's watchers see an event.
func Check(ctx context.Context, store backend.Store, options Options) Report {
	c := &checker{store: store, options: options}
	if err := c.prepare(); err != nil {
		return Report{failed(TopicSettings, err)}
	}
	_, revision, err := format.Checked(store, c.prefix).Get(ctx, backend.Ref{Key: c.probeKey})
	switch {
	case errors.Is(err, backend.ErrNewerFormat):
		return Report{failed(TopicVersion, err)}
	case errors.Is(err, backend.ErrInvalid):
		return Report{failed(TopicSettings, err)}
	case errors.Is(err, backend.ErrDenied):
		return Report{failed(TopicPermissions, err)}
	case err != nil:
		return Report{failed(TopicReachability, err)}
	}
	report := Report{found(TopicReachability, "the store answers, at revision %d", revision), c.permissions(ctx)}
	report = append(report, c.server(ctx)...)
	report = append(report, c.history(ctx, revision))
	return append(report, c.queues(ctx)...)
}

// checker is one run of [Check].
type checker struct {
	store   backend.Store
	options Options

	prefix string
	// scope holds every key that the checks use.
	scope    layout.Folder
	probeKey string
}

func (c *checker) prepare() error {
	q, err := c.open(cmp.Or(c.options.Queue, "default")) // which checks the options
	if err != nil {
		return err
	}
	c.prefix, _ = limit.Prefix(c.options.Prefix)
	c.scope = layout.Folder(c.prefix + "/")
	if c.options.Queue != "" {
		c.scope = c.keys(c.options.Queue).Root
	}
	c.probeKey = c.scope.Key("doctor/" + uuid.NewString())
	return q.Close()
}

func (c *checker) open(queue string) (*delayqueue.Queue, error) {
	return delayqueue.New(c.store, queue, delayqueue.Options{Prefix: c.options.Prefix})
}

func (c *checker) keys(queue string) layout.Keys { return layout.NewKeys(c.prefix, queue) }
