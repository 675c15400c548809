package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

// probe returns the store's current revision, provided that it can be read at
// the given one. It reads a key of the watched range, to need no other permission.
func (w *watch) probe(ctx context.Context, revision int64) (int64, error) {
	key, _, _ := bounds(w.keys)
	answer, err := w.store.read(ctx, &pb.RangeRequest{Key: []byte(key), Revision: revision, KeysOnly: true})
	return answer.GetHeader().GetRevision(), err
}

// checkHistory returns the store's current revision, provided that it has
// reached seen and has kept all that came after.
func (w *watch) checkHistory(ctx context.Context, seen int64) (int64, error) {
	current, err := w.probe(ctx, seen)
	switch {
	case errors.Is(err, backend.ErrAhead):
		return 0, fmt.Errorf("%w: etcd is too far behind to watch from revision %d", err, seen+1)
	case errors.Is(err, backend.ErrCompacted):
		return 0, w.describeCompaction(ctx, seen)
	}
	return current, err
}

// describeCompaction returns the error for a revision that a read has found to
// be dropped. Only a refused watcher is told where history now begins.
func (w *watch) describeCompaction(ctx context.Context, dropped int64) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errNoWatch)
	defer cancel()
	defer context.AfterFunc(w.store.life, cancel)()
	stream, err := w.store.openStream(ctx)
	if err == nil {
		stream.create(watcherID, w.keys, dropped)
	}
	for err == nil {
		var response *pb.WatchResponse
		if response, err = stream.receive(); err == nil && response.Canceled {
			return cancellation(response)
		}
	}
	return cmp.Or(context.Cause(ctx), w.store.translate(ctx, err))
}
