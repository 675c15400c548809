package delayqueue

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Queues returns, in order, the names of the queues that have anything in a
// store. Of the options it uses only Prefix.
func Queues(ctx context.Context, store backend.Store, options Options) ([]string, error) {
	prefix, err := limit.Prefix(options.Prefix)
	if err != nil {
		return nil, fail("list queues", "", err)
	}
	names, err := new(ledger.QueueFinder).Sorted(ctx, format.Checked(store, prefix), prefix)
	return names, fail("list queues", "", err)
}
