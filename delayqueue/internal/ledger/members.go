package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Member is a consumer that has joined the queue.
type Member struct {
	ID string
	layout.Member
	// Revision is when its key was last written.
	Revision int64
	Lease    backend.Lease
}

// Members are a queue's consumers, oldest first.
type Members []Member

// Members returns the consumers whose leases have not ended.
func (l *Ledger) Members(ctx context.Context) (Members, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Consumer.Range()})
	if err != nil {
		return nil, err
	}
	// Stable, so that keys made in one revision stay in key order.
	slices.SortStableFunc(page.Entries, func(a, b backend.Entry) int { return cmp.Compare(a.Created, b.Created) })
	members := make(Members, len(page.Entries))
	for i, entry := range page.Entries {
		id, _ := l.Keys.Consumer.Name(entry.Key)
		members[i] = Member{ID: id, Member: layout.DecodeMember(entry.Value), Revision: entry.Modified, Lease: entry.Lease}
	}
	return members, nil
}

// Leader returns the oldest member that is not draining, or one with no ID.
func (m Members) Leader() Member {
	if i := slices.IndexFunc(m, func(member Member) bool { return !member.Draining }); i >= 0 {
		return m[i]
	}
	return Member{}
}

// Workers returns the members that claim tasks: the leader and, if it spreads its
// work, the others that ask for a share.
func (m Members) Workers() Members {
	leader := m.Leader()
	return slices.DeleteFunc(slices.Clone(m), func(member Member) bool {
		return member.Draining || member.ID != leader.ID && (!leader.Spread || !member.Spread)
	})
}

// Has reports whether a consumer is a member.
func (m Members) Has(id string) bool {
	return slices.ContainsFunc(m, func(member Member) bool { return member.ID == id })
}

// Features returns every feature that any member has, in order of name.
func (m Members) Features() []layout.Feature {
	var all []layout.Feature
	for _, member := range m {
		all = append(all, member.Features...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Has reports whether the member has a feature.
func (m Member) Has(feature layout.Feature) bool { return slices.Contains(m.Features, feature) }

// Lacks returns those of some features that the member does not have.
func (m Member) Lacks(features []layout.Feature) []layout.Feature {
	return slices.DeleteFunc(slices.Clone(features), m.Has)
}

// ErrDeleting refuses a consumer that would join.
var ErrDeleting = errors.New("the queue is being deleted; if that was interrupted, delete it again")

// Announce stores a member on its lease, and returns its key's revision. It fails with [ErrDeleting].
// It also reads the defaults, so that no result of the member ever depends on a first read of them.
func (l *Ledger) Announce(ctx context.Context, m Member, lease backend.Lease) (int64, error) {
	key, old, began := l.Keys.Consumer.Key(m.ID), l.defaults.latest.Load(), time.Now()
	outcomes, err := l.Store.Commit(ctx, backend.Change{
		// Not after a delete has found that there is no consumer.
		Guards: []backend.Guard{backend.Absent(l.Keys.Deleting())},
		Writes: []backend.Write{backend.Put(key, m.Encode(), lease)},
		Read:   []string{l.Keys.Defaults},
	})
	if errors.Is(err, backend.ErrOutcomeUnknown) { // no ID joins twice, so its key shows that the put was applied
		entries, _, readErr := l.Store.Get(ctx, backend.Ref{Key: l.Keys.Defaults}, backend.Ref{Key: key})
		if readErr == nil && entries[1].Exists() {
			outcomes, err = []backend.Outcome{{Applied: true, Revision: entries[1].Modified, Entries: entries}}, nil
		}
	}
	if err != nil {
		return 0, err
	}
	if !outcomes[0].Applied {
		return 0, ErrDeleting
	}
	l.defaults.latest.CompareAndSwap(old, &cachedDefaults{layout.DecodeDefaults(outcomes[0].Entries[0].Value), began})
	return outcomes[0].Revision, nil
}

// Resign marks a member as draining. If another process has written its key meanwhile,
// what that one added is kept.
func (l *Ledger) Resign(ctx context.Context, m Member) error {
	for {
		outcomes, err := l.Store.Commit(ctx, l.markDraining(m))
		if err != nil || outcomes[0].Applied {
			return err
		}
		stored := outcomes[0].Entries[0]
		if m.Revision = stored.Modified; stored.Exists() {
			m.Member = layout.DecodeMember(stored.Value)
		}
	}
}

// markDraining returns the change that elects the next member, and refuses m's claims from
// then on. The key stays on m's own lease, since its claims are recovered when the key goes.
func (l *Ledger) markDraining(m Member) backend.Change {
	key := l.Keys.Consumer.Key(m.ID)
	m.Draining = true
	return backend.Change{
		Guards:        []backend.Guard{backend.Unchanged(key, m.Revision)},
		Writes:        []backend.Write{backend.Put(key, m.Encode(), m.Lease)},
		ReadIfRefused: []string{key},
	}
}
