package history

// permit is a stored permit, with the attempt that it was put for.
type permit struct {
	lease int64
	owner *attempt
}

// changePermit follows the put or delete of a permit. It comes after the claims of its revision.
func (r *replay) changePermit(g *group, change *Change) {
	owner := g.running[change.Value.Task]
	if was, ok := g.permits[change.Number]; ok && was.owner != owner {
		was.owner.leaseRevoked = change.Deleted && r.revoked[was.lease]
		if r.atWork(was.owner, change) {
			r.broken(PermitsKept, g.name, "revision %d took permit %d from claim %d on %s", change.Revision, change.Number, was.owner.token, was.owner.claim.ID)
		}
	}
	delete(g.permits, change.Number)
	switch {
	case change.Deleted:
	case owner == nil || owner.claim.Revision != change.Revision:
		r.broken(NothingLeftOver, g.name, "revision %d put permit %d with no claim", change.Revision, change.Number)
	default:
		g.permits[change.Number] = permit{change.Lease, owner}
	}
}

// checkPermitsHaveOwners requires a permit to go with its attempt's result, or with its consumer's key.
func (r *replay) checkPermitsHaveOwners(g *group, revision int64) {
	for number, p := range g.permits {
		a := p.owner
		// Release 1 returns no permit. One that it leaves lasts until its lease ends.
		if a.end != nil && !a.outlivesItsClaim() && !r.byRelease1(a.end) || !a.isDelivery() && !r.members.has(a.claim.Value.By, revision+1) {
			r.broken(NothingLeftOver, g.name, "after revision %d, permit %d is still that of claim %d on %s", revision, number, a.token, a.claim.ID)
			delete(g.permits, number) // so that it is reported once
		}
	}
}

// checkNoPermitIsLeft finds the permits that a replaced or aborted attempt never gave back. It must
// run while the consumers are there, since their leases take the permits with them.
func (r *replay) checkNoPermitIsLeft() {
	for _, g := range r.groups {
		if g.oldHold != "" {
			r.broken(NothingLeftOver, g.name, "at the end, it still has the hold for %s that release 1 left", g.oldHold)
		}
		for number, p := range g.permits {
			r.broken(NothingLeftOver, g.name, "at the end, permit %d is still that of claim %d on %s", number, p.owner.token, p.owner.claim.ID)
		}
	}
}
