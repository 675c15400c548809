//go:build unix

package cluster

import (
	"cmp"
	"context"
	"iter"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/delayq/delayq/backend"
)

// WithSteadyWatch returns a store whose watches never hang up on a slow server.
//
// The backend's own watch ends when the server is late with an answer, and a server that is
// short of space compacts before the next watch can start. An open watch is sent each event
// as it is written, so compaction does not affect it.
func (e *Embedded) WithSteadyWatch(store backend.Store) backend.Store {
	return steadyWatchStore{Store: store, address: e.address}
}

type steadyWatchStore struct {
	backend.Store
	address string
}

// Watch follows every key, so that each revision comes, and passes on those in the range.
func (s steadyWatchStore) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.address}, Logger: zap.NewNop()})
		if err != nil {
			yield(backend.Update{}, err)
			return
		}
		defer client.Close()
		from := max(from, 2) // revision 1 is the empty store
		responses := client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(from))
		if !yield(backend.Update{Revision: from - 1}, nil) {
			return
		}
		for response := range responses {
			if response.CompactRevision != 0 {
				yield(backend.Update{}, &backend.CompactedError{Oldest: response.CompactRevision + 1})
				return
			}
			if len(response.Events) > 0 && !yield(toUpdate(response.Events, keys), nil) {
				return
			}
		}
		yield(backend.Update{}, cmp.Or(ctx.Err(), backend.ErrUnavailable))
	}
}

func toUpdate(events []*clientv3.Event, keys backend.Range) (update backend.Update) {
	for _, event := range events {
		kv := event.Kv
		update.Revision = kv.ModRevision
		if keys.Contains(string(kv.Key)) {
			update.Entries = append(update.Entries, backend.Entry{
				Key: string(kv.Key), Value: kv.Value, Created: kv.CreateRevision, Modified: kv.ModRevision, Lease: backend.Lease(kv.Lease),
			})
		}
	}
	return update
}
