package etcd

import (
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

// Get implements [backend.Store]. With no refs, or more than 128, it passes
// through etcd's log and takes as long as a write.
func (s *Store) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if len(refs) > backend.MaxRefs {
		return nil, 0, invalid("cannot read %d keys at once; the limit is %d", len(refs), backend.MaxRefs)
	}
	requests := make([]*pb.RangeRequest, len(refs))
	for i, ref := range refs {
		if ref.Revision < 0 {
			return nil, 0, invalid("revision %d is negative", ref.Revision)
		}
		requests[i] = &pb.RangeRequest{Key: []byte(ref.Key), Revision: ref.Revision}
	}
	answers, revision, err := s.readAll(ctx, requests)
	if err != nil {
		return nil, 0, err
	}
	entries := make([]backend.Entry, len(refs))
	for i, answer := range answers {
		entries[i] = found(refs[i].Key, answer)
	}
	return entries, revision, nil
}

// List implements [backend.Store].
func (s *Store) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if query.Limit < 0 {
		return backend.Page{}, invalid("limit %d is negative", query.Limit)
	}
	start, end, ok := bounds(query.Range)
	if !ok {
		_, revision, err := s.Get(ctx)
		return backend.Page{Revision: revision}, err
	}
	read := s.read
	if query.Wide && query.Limit > 0 {
		read = s.readWide
	}
	answer, err := read(ctx, &pb.RangeRequest{
		Key: []byte(start), RangeEnd: []byte(end), Limit: int64(query.Limit), KeysOnly: query.KeysOnly,
	})
	if err != nil {
		return backend.Page{}, err
	}
	entries := make([]backend.Entry, len(answer.Kvs))
	for i, kv := range answer.Kvs {
		entries[i] = toEntry(kv)
		if query.KeysOnly {
			entries[i].Lease = 0 // only some versions of etcd leave it out
		}
	}
	return backend.Page{Entries: entries, More: answer.More, Revision: answer.Header.GetRevision()}, nil
}

// Count implements [backend.Store].
func (s *Store) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if len(ranges) > backend.MaxOperations {
		return nil, invalid("cannot count %d ranges at once; the limit is %d", len(ranges), backend.MaxOperations)
	}
	var requests []*pb.RangeRequest
	var places []int // of each request in ranges
	for i, keys := range ranges {
		if start, end, ok := bounds(keys); ok {
			requests = append(requests, &pb.RangeRequest{Key: []byte(start), RangeEnd: []byte(end), CountOnly: true})
			places = append(places, i)
		}
	}
	answers, _, err := s.readAll(ctx, requests)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(ranges))
	for i, answer := range answers {
		counts[places[i]] = answer.GetCount()
	}
	return counts, nil
}

func (s *Store) read(ctx context.Context, request *pb.RangeRequest) (answer *pb.RangeResponse, err error) {
	err = s.call(ctx, func(ctx context.Context) error {
		answer, err = s.kv.Range(ctx, request, callOptions...)
		return err
	})
	return answer, err
}

// readAll answers the requests at one revision, which it also returns.
func (s *Store) readAll(ctx context.Context, requests []*pb.RangeRequest) ([]*pb.RangeResponse, int64, error) {
	if len(requests) == 1 {
		answer, err := s.read(ctx, requests[0])
		return []*pb.RangeResponse{answer}, answer.GetHeader().GetRevision(), err
	}
	ops := make([]*pb.RequestOp, len(requests))
	for i, request := range requests {
		ops[i] = rangeOp(request)
	}
	var reply *pb.TxnResponse
	err := s.call(ctx, func(ctx context.Context) (err error) {
		reply, err = s.kv.Txn(ctx, nest(ops), callOptions...)
		return err
	})
	if errors.Is(err, backend.ErrFull) {
		return s.readSeparately(ctx, requests)
	} else if err != nil {
		return nil, 0, err
	}
	answers := make([]*pb.RangeResponse, len(requests))
	for i, answer := range unnest(reply, len(requests)) {
		answers[i] = answer.GetResponseRange()
	}
	return answers, reply.Header.GetRevision(), nil
}
