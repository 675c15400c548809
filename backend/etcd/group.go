package etcd

import (
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

// maxGroups leaves each group room for its members and reads, and each member
// room for its own operations.
const maxGroups = maxTxnOps - groupSize - 2*backend.MaxOperations

// A group is changes that are nested in one transaction. Guards that they have in
// common are the group's own, so that etcd checks them once. That changes no
// outcome, since no change in a commit writes a key that another one uses.
type group struct {
	guards []backend.Guard
	// readIfRefused is that of every member, if there are guards.
	readIfRefused []string
	// members are positions in the commit.
	members []int
}

// groupChanges puts each change into a group.
func groupChanges(changes []backend.Change) []group {
	uses := make(map[backend.Guard]int, len(changes))
	for _, change := range changes {
		for _, guard := range change.Guards {
			uses[guard]++
		}
	}
	if groups := groupBy(changes, uses); len(groups) <= maxGroups {
		return groups
	}
	return groupBy(changes, nil)
}

func groupBy(changes []backend.Change, uses map[backend.Guard]int) []group {
	var groups []group
	for i, change := range changes {
		var wanted group
		for _, guard := range change.Guards {
			if uses[guard] > 1 {
				wanted.guards, wanted.readIfRefused = append(wanted.guards, guard), change.ReadIfRefused
			}
		}
		at := slices.IndexFunc(groups, func(g group) bool { return g.accepts(wanted) })
		if at < 0 {
			at, groups = len(groups), append(groups, wanted)
		}
		groups[at].members = append(groups[at].members, i)
	}
	return groups
}

func (g group) accepts(other group) bool {
	return len(g.members) < groupSize &&
		slices.Equal(g.guards, other.guards) && slices.Equal(g.readIfRefused, other.readIfRefused)
}

// encode returns the group's transaction. Either branch ends in the common reads.
func (g group) encode(e *encoder, changes []backend.Change) *pb.TxnRequest {
	txn := e.change(backend.Change{Guards: g.guards, ReadIfRefused: g.readIfRefused}, nil)
	for _, i := range g.members {
		member := changes[i]
		if len(g.guards) > 0 {
			member.ReadIfRefused = nil
		}
		txn.Success = append(txn.Success, txnOp(e.change(member, g.guards)))
	}
	txn.Success = append(txn.Success, txn.Failure...)
	return txn
}

// decode fills in the members' outcomes from the answer to the group.
func (g group) decode(outcomes []backend.Outcome, changes []backend.Change, answer *pb.TxnResponse, revision int64) {
	for place, i := range g.members {
		own := answer
		if answer.Succeeded {
			own = answer.Responses[place].GetResponseTxn()
		}
		if !own.Succeeded && len(g.guards) > 0 {
			own = &pb.TxnResponse{Responses: answer.Responses}
		}
		outcomes[i] = toOutcome(changes[i], own, revision)
	}
}
