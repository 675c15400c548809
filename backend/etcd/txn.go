package etcd

import (
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/delayq/delayq/backend"
)

// By default etcd allows 128 operations along any path through a transaction:
// the longest list at each level counts, and the levels add up.
const (
	maxTxnOps = 128
	groupSize = 64
)

// nest returns a linearizable transaction that runs ops. If they do not fit one
// level, it groups them.
func nest(ops []*pb.RequestOp) *pb.TxnRequest {
	if len(ops) == 0 {
		// A member answers an empty transaction from its own state, which may be
		// stale. One that holds another goes through the log, and still names no
		// key that would need a permission.
		return &pb.TxnRequest{Success: []*pb.RequestOp{txnOp(&pb.TxnRequest{})}}
	}
	if len(ops) <= maxTxnOps {
		return &pb.TxnRequest{Success: ops}
	}
	var outer pb.TxnRequest
	for group := range slices.Chunk(ops, groupSize) {
		outer.Success = append(outer.Success, txnOp(&pb.TxnRequest{Success: group}))
	}
	return &outer
}

// unnest returns the answers to the count operations that were given to nest.
func unnest(reply *pb.TxnResponse, count int) []*pb.ResponseOp {
	if len(reply.Responses) >= count {
		return reply.Responses[:count]
	}
	answers := make([]*pb.ResponseOp, 0, count)
	for _, group := range reply.Responses {
		answers = append(answers, group.GetResponseTxn().GetResponses()...)
	}
	return answers
}

func txnOp(txn *pb.TxnRequest) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: txn}}
}

func rangeOp(request *pb.RangeRequest) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: request}}
}

// firstKey is the lowest key that etcd allows.
const firstKey = "\x00"

// bounds returns a range as etcd takes it, and whether it can hold a key. An
// empty range must not be sent: etcd gives some of them other meanings.
func bounds(keys backend.Range) (start, end string, ok bool) {
	start = max(keys.Start, firstKey)
	return start, keys.End, start < keys.End
}

func toEntry(kv *mvccpb.KeyValue) backend.Entry {
	return backend.Entry{
		Key:      string(kv.Key),
		Value:    kv.Value,
		Created:  kv.CreateRevision,
		Modified: kv.ModRevision,
		Lease:    backend.Lease(kv.Lease),
	}
}

// found returns the entry in the answer to a read of one key.
func found(key string, answer *pb.RangeResponse) backend.Entry {
	if kvs := answer.GetKvs(); len(kvs) > 0 {
		return toEntry(kvs[0])
	}
	return backend.Entry{Key: key}
}
