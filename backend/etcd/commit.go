package etcd

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/header"
)

// Commit implements [backend.Store]. Each change is an etcd transaction, and
// several are nested in one.
func (s *Store) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := backend.Check(changes); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(changes, func(c backend.Change) bool { return c.NeedsSpace }) {
		ctx = metadata.AppendToOutgoingContext(ctx, header.NeedsSpace, "true")
	}
	// A change of nothing but guards is nested even when alone, or a member would
	// judge it by its own state, which may be stale.
	if len(changes) == 1 {
		if txn := new(encoder).change(changes[0], nil); len(txn.Success)+len(txn.Failure) > 0 {
			reply, err := s.sendOnce(ctx, txn)
			if err != nil {
				return nil, err
			}
			return []backend.Outcome{toOutcome(changes[0], reply, reply.Header.GetRevision())}, nil
		}
	}

	groups := groupChanges(changes)
	answers, revision, err := s.sendGroups(ctx, groups, changes)
	if err != nil {
		return nil, err
	}
	outcomes := make([]backend.Outcome, len(changes))
	for i, g := range groups {
		g.decode(outcomes, changes, answers[i], revision)
	}
	return outcomes, nil
}

// sendGroups returns the answer to each group, and the store's revision. etcd pays
// for each level of nesting, so a lone group is the request itself.
func (s *Store) sendGroups(ctx context.Context, groups []group, changes []backend.Change) ([]*pb.TxnResponse, int64, error) {
	var e encoder
	if len(groups) == 1 {
		reply, err := s.sendOnce(ctx, groups[0].encode(&e, changes))
		return []*pb.TxnResponse{reply}, reply.GetHeader().GetRevision(), err
	}
	ops := make([]*pb.RequestOp, len(groups))
	for i, g := range groups {
		ops[i] = txnOp(g.encode(&e, changes))
	}
	reply, err := s.sendOnce(ctx, nest(ops))
	answers := make([]*pb.TxnResponse, len(reply.GetResponses()))
	for i, answer := range reply.GetResponses() {
		answers[i] = answer.GetResponseTxn()
	}
	return answers, reply.GetHeader().GetRevision(), err
}

// sendOnce runs a transaction that must not be applied twice.
func (s *Store) sendOnce(ctx context.Context, txn *pb.TxnRequest) (*pb.TxnResponse, error) {
	var reply *pb.TxnResponse
	var member peer.Peer // gRPC fills it in only if the request got a connection
	err := s.attempt(ctx, wasDeclined, func(ctx context.Context) (err error) {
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
	if err != nil && member.Addr != nil && !wasDeclined(err) {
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
