package etcd

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// readWide answers a limited read of a range that may hold far more keys. etcd
// counts the whole range for any such read, so it first looks for a nearer end.
func (s *Store) readWide(ctx context.Context, request *pb.RangeRequest) (*pb.RangeResponse, error) {
	if end := s.nearerEnd(ctx, request); end != nil {
		answer, err := s.read(ctx, &pb.RangeRequest{Key: request.Key, RangeEnd: end, Limit: request.Limit, KeysOnly: request.KeysOnly})
		if err != nil || answer.More { // otherwise keys have gone since, and the end was too near
			return answer, err
		}
	}
	return s.read(ctx, request)
}

// nearerEnd returns a key that has more than the limit before it, or nil. It breaks
// off a stream, which counts only at its end. Before 3.7 etcd has no such stream,
// and a client with a login would pay more to open one than it saves.
func (s *Store) nearerEnd(ctx context.Context, request *pb.RangeRequest) []byte {
	if s.hasLogin {
		return nil
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), callTimeout/5)
	defer cancel()
	stream, err := s.kv.RangeStream(ctx, &pb.RangeRequest{Key: request.Key, RangeEnd: request.RangeEnd, KeysOnly: true, Serializable: true})
	if err != nil {
		return nil
	}
	// A margin keeps the end far enough on a queue that is being drained.
	for wanted := request.Limit + request.Limit/4 + 1; ; {
		chunk, err := stream.Recv()
		if err != nil {
			return nil
		}
		keys := chunk.GetRangeResponse().GetKvs()
		if wanted < int64(len(keys)) {
			return keys[wanted].Key
		}
		wanted -= int64(len(keys))
	}
}
