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
	e := &exam{store: store, options: options}
	if err := e.prepare(); err != nil {
		return Report{failed(TopicSettings, err)}
	}
	_, revision, err := format.Checked(store, e.prefix).Get(ctx, backend.Ref{Key: e.probeKey})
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
	report := Report{found(TopicReachability, "the store answers, at revision %d", revision), e.permissions(ctx)}
	report = append(report, e.server(ctx)...)
	report = append(report, e.history(ctx, revision))
	return append(report, e.queues(ctx)...)
}

// exam is one run of [Check].
type exam struct {
	store   backend.Store
	options Options

	prefix string
	// scope holds every key that the checks use.
	scope    layout.Folder
	probeKey string
}

func (e *exam) prepare() error {
	q, err := e.open(cmp.Or(e.options.Queue, "default")) // which checks the options
	if err != nil {
		return err
	}
	e.prefix, _ = limit.Prefix(e.options.Prefix)
	e.scope = layout.Folder(e.prefix + "/")
	if e.options.Queue != "" {
		e.scope = e.keys(e.options.Queue).Root
	}
	e.probeKey = e.scope.Key("doctor/" + uuid.NewString())
	return q.Close()
}

func (e *exam) open(queue string) (*delayqueue.Queue, error) {
	return delayqueue.New(e.store, queue, delayqueue.Options{Prefix: e.options.Prefix})
}

func (e *exam) keys(queue string) layout.Keys { return layout.NewKeys(e.prefix, queue) }
