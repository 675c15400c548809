package ledger

import (
	"context"
	"errors"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// ErrNotMember means that a consumer's key has changed, so that all its claims are refused.
var ErrNotMember = errors.New("the consumer was replaced or has lost its lease")

// Usage returns how much of a group's limits is in use. It reads only what the rule limits.
func (l *Ledger) Usage(ctx context.Context, name string, rule group.Rule) (usage group.Usage, err error) {
	add := func(entries []backend.Entry, revision int64) {
		for _, entry := range entries {
			_, one := group.UsageOf(&l.Keys, entry, revision)
			usage.Merge(one)
		}
	}
	if rule.Concurrency > 0 {
		page, err := l.Store.List(ctx, backend.Query{Range: l.Keys.Permit.AllOf(name)})
		if err != nil {
			return usage, err
		}
		add(page.Entries, page.Revision)
		usage.PermitsAsOf = page.Revision
	}
	if rule.Ordered || rule.Rate > 0 {
		entries, revision, err := l.Store.Get(ctx, backend.Ref{Key: l.Keys.Hold.Of(name)}, backend.Ref{Key: l.Keys.Rate.Of(name)})
		if err != nil {
			return usage, err
		}
		add(entries, revision)
	}
	return usage, nil
}

// maxUsagesRead bounds each read of [Ledger.UsageBetween].
const maxUsagesRead = 8192

// UsageBetween returns the holds and rates of the groups from one to another, in the order of their
// lanes. It may leave some out.
func (l *Ledger) UsageBetween(ctx context.Context, first, last string) (map[string]group.Usage, error) {
	all := make(map[string]group.Usage)
	for _, folder := range []layout.PerGroup{l.Keys.Hold, l.Keys.Rate} {
		keys := backend.Range{Start: folder.Of(first), End: backend.Successor(folder.Of(last))}
		page, err := l.Store.List(ctx, backend.Query{Range: keys, Limit: maxUsagesRead})
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Entries {
			name, usage := group.UsageOf(&l.Keys, entry, page.Revision)
			usage.Merge(all[name])
			all[name] = usage
		}
	}
	return all, nil
}

// Check reads what a member's claim of a candidate would be guarded on. It fails with [ErrNotMember].
// If the candidate came from a key that is left over in a lane, it removes that.
func (l *Ledger) Check(ctx context.Context, candidate group.Candidate, by Member) (group.CheckResult, error) {
	refs := []backend.Ref{{Key: l.Keys.Consumer.Key(by.ID)}, {Key: l.Keys.Due.At(candidate.IndexEntry)}}
	if candidate.HasLane() {
		refs = append(refs, backend.Ref{Key: l.Keys.Lane.At(candidate.Place())}, backend.Ref{Key: l.Keys.Rules})
	}
	entries, _, err := l.Store.Get(ctx, refs...)
	if err != nil {
		return group.CheckResult{}, err
	}
	member, due := entries[0], entries[1]
	if member.Modified != by.Revision {
		return group.CheckResult{}, ErrNotMember
	}
	found := group.CheckResult{StillDue: due.Exists() && due.Modified == candidate.Revision}
	if !candidate.HasLane() {
		return found, nil
	}
	if candidate.Group != "" {
		found.RulesRevision = entries[3].Modified
	}
	if err := l.repairLane(ctx, due, entries[2]); err != nil {
		return found, err
	}
	found.Usage, err = l.Usage(ctx, candidate.Group, candidate.Rule)
	return found, err
}
