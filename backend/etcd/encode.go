package etcd

import (
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

// encoder turns changes into transactions. To spare the allocator, the keys of a
// commit share buffers, and the parts of a guard or write share one struct.
type encoder struct {
	keys []byte
}

// change leaves out the guards that an outer transaction has checked.
func (e *encoder) change(change backend.Change, checked []backend.Guard) *pb.TxnRequest {
	txn := &pb.TxnRequest{}
	for _, guard := range change.Guards {
		if !slices.Contains(checked, guard) {
			txn.Compare = append(txn.Compare, e.guard(guard))
		}
	}
	txn.Success = make([]*pb.RequestOp, 0, len(change.Writes)+len(change.Read))
	for _, write := range change.Writes {
		switch write.Op {
		case backend.OpPut:
			txn.Success = append(txn.Success, e.put(write))
		case backend.OpDelete:
			txn.Success = append(txn.Success, e.delete(write.Key, ""))
		case backend.OpDeleteRange:
			if start, end, ok := bounds(backend.Range{Start: write.Key, End: write.End}); ok {
				txn.Success = append(txn.Success, e.delete(start, end))
			}
		}
	}
	txn.Success = e.appendReads(txn.Success, change.Read)
	txn.Failure = e.appendReads(nil, change.ReadIfRefused)
	return txn
}

// guard compares the revision of the key's last put, which etcd takes to be zero
// if the key is absent.
func (e *encoder) guard(guard backend.Guard) *pb.Compare {
	var parts struct {
		compare  pb.Compare
		revision pb.Compare_ModRevision
	}
	parts.compare = pb.Compare{Key: e.key(guard.Key), Target: pb.Compare_MOD, TargetUnion: &parts.revision}
	if guard.Modified == backend.AnyRevision {
		parts.compare.Result = pb.Compare_GREATER
	} else {
		parts.compare.Result, parts.revision.ModRevision = pb.Compare_EQUAL, guard.Modified
	}
	return &parts.compare
}

func (e *encoder) put(write backend.Write) *pb.RequestOp {
	var parts struct {
		op      pb.RequestOp
		kind    pb.RequestOp_RequestPut
		request pb.PutRequest
	}
	parts.request = pb.PutRequest{Key: e.key(write.Key), Value: write.Value, Lease: int64(write.Lease)}
	parts.op.Request, parts.kind.RequestPut = &parts.kind, &parts.request
	return &parts.op
}

// delete removes a range, or one key if end is empty.
func (e *encoder) delete(start, end string) *pb.RequestOp {
	var parts struct {
		op      pb.RequestOp
		kind    pb.RequestOp_RequestDeleteRange
		request pb.DeleteRangeRequest
	}
	parts.request = pb.DeleteRangeRequest{Key: e.key(start), RangeEnd: e.key(end)}
	parts.op.Request, parts.kind.RequestDeleteRange = &parts.kind, &parts.request
	return &parts.op
}

func (e *encoder) appendReads(ops []*pb.RequestOp, keys []string) []*pb.RequestOp {
	for _, key := range keys {
		ops = append(ops, rangeOp(&pb.RangeRequest{Key: e.key(key)}))
	}
	return ops
}

func (e *encoder) key(key string) []byte {
	if len(key) > cap(e.keys)-len(e.keys) {
		e.keys = make([]byte, 0, max(2*cap(e.keys), 8*len(key)))
	}
	start := len(e.keys)
	e.keys = append(e.keys, key...)
	return e.keys[start:]
}
