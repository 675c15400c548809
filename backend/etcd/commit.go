package etcd

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/delayq/delayq/backend"
)

// Commit implements [backend.Store]. Each change is an etcd transaction, and
// several are nested in one.
func (s *Store) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := backend.Check(changes); err != nil {
		return nil, err
	}
	var encode encoder
	txns := make([]pb.TxnRequest, len(changes))
	widest := 0
	for i, change := range changes {
		encode.change(&txns[i], change)
		widest = max(widest, len(txns[i].Compare), len(txns[i].Success), len(txns[i].Failure))
	}

	// A change of nothing but guards is nested even when alone, or a member would
	// judge it by its own state, which may be stale.
	if len(txns) == 1 && len(txns[0].Success)+len(txns[0].Failure) > 0 {
		reply, err := s.sendOnce(ctx, &txns[0])
		if err != nil {
			return nil, err
		}
		return []backend.Outcome{toOutcome(changes[0], reply, reply.Header.GetRevision())}, nil
	}

	ops := make([]*pb.RequestOp, len(txns))
	for i := range txns {
		ops[i] = txnOp(&txns[i])
	}
	reply, err := s.sendOnce(ctx, nest(ops, widest))
	if err != nil {
		return nil, err
	}
	outcomes := make([]backend.Outcome, len(changes))
	for i, answer := range unnest(reply, len(changes)) {
		outcomes[i] = toOutcome(changes[i], answer.GetResponseTxn(), reply.Header.GetRevision())
	}
	return outcomes, nil
}

// sendOnce runs a transaction that must not be applied twice.
func (s *Store) sendOnce(ctx context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	var reply *pb.TxnResponse
	var member peer.Peer // gRPC fills it in only if the request got a connection
	err := s.attempt(ctx, isTurnedAway, func(ctx context.Context) (err error) {
		// The etcd client repeats any call that the far end reports as cancelled
		// or out of time, though it may have been applied. It stops only if the
		// call's own context has ended, so end that first.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		forbidRepeat := grpc.OnFinish(func(err error) {
			if code := status.Code(err); code == codes.Canceled || code == codes.DeadlineExceeded {
				cancel()
			}
		})
		member = peer.Peer{}
		reply, err = s.kv.Txn(ctx, txn, slices.Concat(callOptions, []grpc.CallOption{forbidRepeat, grpc.Peer(&member)})...)
		return err
	})
	if err != nil && member.Addr != nil && !isTurnedAway(err) {
		return nil, classify(ctx, err, backend.ErrOutcomeUnknown)
	}
	return reply, s.translate(ctx, err)
}

func toOutcome(change backend.Change, answer *pb.TxnResponse, revision int64) backend.Outcome {
	outcome := backend.Outcome{Applied: answer.Succeeded, Revision: revision}
	keys := change.ReadIfRefused
	if outcome.Applied {
		keys = change.Read
	}
	if len(keys) > 0 {
		reads := answer.Responses[len(answer.Responses)-len(keys):] // they follow the writes
		outcome.Entries = make([]backend.Entry, len(keys))
		for i, key := range keys {
			outcome.Entries[i] = found(key, reads[i].GetResponseRange())
		}
	}
	return outcome
}
