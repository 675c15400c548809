package backendtest

import (
	"slices"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
)

const (
	// shortTTL is just under a whole number of seconds, to catch rounding down.
	shortTTL = 2900 * time.Millisecond
	// longTTL outlasts any case.
	longTTL = time.Hour
)

var leaseCases = []testCase{
	{"LeaseExpires", leaseExpires},
	{"RenewStartsTheTimeAgain", renewStartsTheTimeAgain},
	{"RevokeDeletesKeys", revokeDeletesKeys},
	{"LeaseWithoutKeysTakesNoRevision", leaseWithoutKeysTakesNoRevision},
	{"WriteTakesKeyOffItsLease", writeTakesKeyOffItsLease},
	{"PutOnEndedLeaseFailsTheCommit", putOnEndedLeaseFailsTheCommit},
}

// wantLeaseEnd waits for one revision that deletes the entries, in any order.
// Give them in the order of their keys.
func (s *stream) wantLeaseEnd(entries ...backend.Entry) {
	s.Helper()
	got := slices.SortedFunc(slices.Values(s.entries()), func(a, b backend.Entry) int { return strings.Compare(a.Key, b.Key) })
	want := make([]backend.Entry, len(entries))
	for i, entry := range entries {
		want[i] = deleted(entry.Key, got[0].Modified)
	}
	s.wantEntries("end of the lease", got, want...)
}

func (p *probe) wantLasted(since time.Time) {
	p.Helper()
	if lasted := time.Since(since); lasted < shortTTL {
		p.Errorf("the lease lasted %v, want at least %v", lasted, shortTTL)
	}
}

func leaseExpires(p *probe) {
	kept := p.create(p.grant(longTTL), p.key("kept"))
	granted := time.Now()
	lease := p.grant(shortTTL)
	leased := p.create(lease, p.key("a"), p.key("b"))

	p.watch(p.all(), leased[0].Modified+1).wantLeaseEnd(leased...)
	p.wantLasted(granted)
	p.wantStored(kept...)
	p.wantError("Renew", p.Store.Renew(p.ctx, lease), backend.ErrLeaseLost)
	p.must(p.Store.Revoke(p.ctx, lease))
}

func renewStartsTheTimeAgain(p *probe) {
	lease := p.grant(shortTTL)
	// Long enough that the first deadline, even if noticed late, is before the second.
	partUsed := time.After(shortTTL / 3)
	leased := p.create(lease, p.key("a"))
	<-partUsed
	renewed := time.Now()
	p.must(p.Store.Renew(p.ctx, lease))

	p.watch(p.all(), leased[0].Modified+1).wantLeaseEnd(leased...)
	p.wantLasted(renewed)
}

func revokeDeletesKeys(p *probe) {
	lease := p.grant(longTTL)
	leased := slices.Concat(p.create(lease, p.key("a")), p.create(lease, p.key("b")))
	kept := p.create(p.grant(longTTL), p.key("kept"))
	p.wantStored(slices.Concat(leased, kept)...)
	s := p.watch(p.all(), 0)

	p.must(p.Store.Revoke(p.ctx, lease))
	p.wantStored(kept...)
	s.wantLeaseEnd(leased...)
	p.wantError("Renew", p.Store.Renew(p.ctx, lease), backend.ErrLeaseLost)
	p.must(p.Store.Revoke(p.ctx, lease))
}

func leaseWithoutKeysTakesNoRevision(p *probe) {
	before := p.revision()
	lease := p.grant(longTTL)
	p.must(p.Store.Renew(p.ctx, lease))
	p.must(p.Store.Revoke(p.ctx, lease))
	wantEqual(p, "revision", p.revision(), before)
}

func writeTakesKeyOffItsLease(p *probe) {
	first, second := p.grant(longTTL), p.grant(longTTL)
	stored := p.create(first, p.key("deleted"), p.key("freed"), p.key("moved"), p.key("stays"), p.key("swept"))
	freed, moved := p.replace(stored[1], "2", 0), p.replace(stored[2], "2", second)
	p.replace(stored[3], "2", first)
	p.write(backend.Delete(p.key("deleted")), backend.DeleteRange(backend.Prefix(p.key("swept"))))
	again := p.create(0, p.key("deleted"), p.key("swept"))

	p.must(p.Store.Revoke(p.ctx, first))
	p.wantStored(again[0], freed, moved, again[1])
	p.must(p.Store.Revoke(p.ctx, second))
	p.wantStored(again[0], freed, again[1])
}

func putOnEndedLeaseFailsTheCommit(p *probe) {
	lease := p.grant(longTTL)
	p.must(p.Store.Revoke(p.ctx, lease))
	innocent := put(p.key("innocent"), "1")
	late := unguarded(backend.Put(p.key("late"), nil, lease))

	_, err := p.Store.Commit(p.ctx, unguarded(innocent), late)
	p.wantError("Commit", err, backend.ErrLeaseLost)
	p.wantStored()

	// The lease of a refused change does not matter.
	late.Guards = []backend.Guard{backend.Present(p.key("missing"))}
	outcomes := p.commit(unguarded(innocent), late)
	wantEqual(p, "applied", outcomes[1].Applied, false)
	p.wantStored(created(innocent, outcomes[0].Revision))
}
