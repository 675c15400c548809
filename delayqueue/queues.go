package delayqueue

import (
	"context"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Queues returns, in order, the names of the queues that have anything in a
// store. Of the options it uses only Prefix.
func Queues(ctx context.Context, store backend.Store, options Options) ([]string, error) {
	prefix, err := limit.Prefix(options.Prefix)
	if err != nil {
		return nil, fail("list queues", "", err)
	}
	store = format.Checked(store, prefix)
	folder := layout.Queues(prefix)
	names := []string{}
	for rest := folder.Range(); ; {
		page, err := store.List(ctx, backend.Query{Range: rest, Limit: 1, KeysOnly: true, Wide: true})
		if err != nil {
			return nil, fail("list queues", "", err)
		}
		if len(page.Entries) == 0 {
			slices.Sort(names) // key order puts "a-b/" before "a/"
			return names, nil
		}
		path, _ := folder.Name(page.Entries[0].Key)
		name, _, nested := strings.Cut(path, "/")
		rest.Start = backend.Successor(page.Entries[0].Key)
		if nested && limit.Name("queue", name) == nil {
			names = append(names, name)
			rest.Start = layout.NewKeys(prefix, name).Root.Range().End
		}
	}
}
