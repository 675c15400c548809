package etcd

import (
	"cmp"
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
)

// concurrentReads is how many requests readSeparately has under way at once.
const concurrentReads = 32

// readSeparately is readAll without a transaction. Before 3.4.20 and 3.5.7, a full
// etcd refuses even a transaction that only reads.
func (s *Store) readSeparately(ctx context.Context, requests []*pb.RangeRequest) (answers []*pb.RangeResponse, revision int64, err error) {
	err = s.call(ctx, func(ctx context.Context) (err error) {
		if revision, err = s.readRevision(ctx, requests); err != nil {
			return err
		}
		answers, err = s.readAt(ctx, requests, revision)
		return err
	})
	return answers, revision, err
}

// readRevision learns the store's revision from the first key of the requests.
// With no requests it needs a login that may read any key.
func (s *Store) readRevision(ctx context.Context, requests []*pb.RangeRequest) (int64, error) {
	key := []byte(firstKey)
	if len(requests) > 0 {
		key = requests[0].Key
	}
	answer, err := s.kv.Range(ctx, &pb.RangeRequest{Key: key, CountOnly: true}, callOptions...)
	if len(requests) == 0 && errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied) {
		return 0, rpctypes.ErrNoSpace // the caller named no key that it may not read
	}
	return answer.GetHeader().GetRevision(), err
}

// readAt answers each request at its own revision, or at present if it has none.
func (s *Store) readAt(ctx context.Context, requests []*pb.RangeRequest, present int64) ([]*pb.RangeResponse, error) {
	answers := make([]*pb.RangeResponse, len(requests))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for i, request := range requests {
		reads.Go(func() (err error) {
			answers[i], err = s.kv.Range(ctx, &pb.RangeRequest{
				Key: request.Key, RangeEnd: request.RangeEnd, CountOnly: request.CountOnly, Revision: cmp.Or(request.Revision, present),
			}, callOptions...)
			if request.Revision == 0 && errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
				return rpctypes.ErrNoSpace // the caller asked for no past revision, and may try again
			}
			return err
		})
	}
	return answers, reads.Wait()
}
