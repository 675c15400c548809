package ledger

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// maxOverdueRead is how many of the oldest overdue tasks are asked for their groups.
const maxOverdueRead = 1000

// BusyGroup is a group that has tasks due or running.
type BusyGroup struct {
	Name string
	// OldestDue is the earliest due time that was seen, or zero if no task was seen to be due.
	OldestDue layout.Time
	Running   int64
}

// BusyGroups returns, in no order, the groups that match a pattern and have tasks due or running.
// It makes a bounded number of reads, and reports whether it may have missed any group. It may stop
// once it has more than the wanted number of those that are furthest behind.
func (l *Ledger) BusyGroups(ctx context.Context, pattern string, wanted int, now layout.Time) (_ []BusyGroup, partial bool, _ error) {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	var due []layout.Entry
	var err error
	if isPrefix {
		due, partial, err = l.dueInManyGroups(ctx, prefix, wanted, now)
	} else {
		due, err = l.DueHeads(ctx, pattern, now)
	}
	if err != nil {
		return nil, false, err
	}
	claims, moreClaims, err := l.Claims(ctx)
	if err != nil {
		return nil, false, err
	}

	busy := make(map[string]BusyGroup)
	for _, entry := range due {
		if g, seen := busy[entry.Group]; group.Matches(pattern, entry.Group) && (!seen || entry.IndexEntry.Time() < g.OldestDue) {
			busy[entry.Group] = BusyGroup{Name: entry.Group, OldestDue: entry.IndexEntry.Time()}
		}
	}
	for _, claim := range claims {
		if g := busy[claim.Group]; group.Matches(pattern, claim.Group) {
			busy[claim.Group] = BusyGroup{Name: claim.Group, OldestDue: g.OldestDue, Running: g.Running + 1}
		}
	}
	return slices.Collect(maps.Values(busy)), partial || moreClaims, nil
}

// dueInManyGroups returns some due tasks, with the oldest of each group that starts with a
// prefix unless it reports otherwise.
//
// Due shows the groups that are furthest behind, however many others have tasks for later. The
// lanes show the groups that one long backlog hides there.
func (l *Ledger) dueInManyGroups(ctx context.Context, prefix string, wanted int, now layout.Time) (due []layout.Entry, partial bool, _ error) {
	overdue := l.Keys.Due.Through(now)
	page, err := l.Store.List(ctx, backend.Query{Range: overdue, Limit: maxOverdueRead, Wide: true})
	if err != nil {
		return nil, false, err
	}
	found := make(map[string]bool)
	for _, stored := range page.Entries {
		if entry := l.Keys.Due.Entry(stored); group.Matches(prefix+"*", entry.Group) {
			due, found[entry.Group] = append(due, entry), true
		}
	}
	if !page.More || len(found) > wanted {
		return due, page.More, nil
	}
	lanes := backend.Prefix(strings.TrimSuffix(l.Keys.Lane.At(layout.GroupStart(prefix)), "/"))
	heads, partial, err := l.dueHeads(ctx, lanes, now, headBudget{reads: 32, keysPerRead: 256})
	return append(due, heads...), partial, err
}
