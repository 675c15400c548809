package ledger

import (
	"context"
	"fmt"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Rules returns the rules of the queue's groups.
func (l *Ledger) Rules(ctx context.Context) (group.Rules, error) {
	page, err := l.Store.List(ctx, backend.Query{Range: backend.Range{Start: string(l.Keys.Rule), End: backend.Successor(l.Keys.Rules)}})
	rules := group.Rules{ByPattern: make(map[string]layout.GroupRule, len(page.Entries))}
	for _, entry := range page.Entries {
		if pattern, ok := l.Keys.Rule.Name(entry.Key); ok {
			rules.ByPattern[pattern] = layout.DecodeGroupRule(entry.Value)
		} else if entry.Key == l.Keys.Rules {
			rules.Revision = entry.Modified
		}
	}
	return rules, err
}

// NoRule stands for the rule of a pattern that has none.
var NoRule = layout.GroupRule{PauseOnly: true}

// UpdateRule replaces a pattern's rule with what change makes of it, and returns the rule
// as it was. It writes nothing if the two are equal. It fails with [retry.ErrConflict] if another
// call has changed any rule meanwhile.
func (l *Ledger) UpdateRule(ctx context.Context, pattern string, change func(layout.GroupRule) layout.GroupRule) (was layout.GroupRule, err error) {
	stored, err := l.readRule(ctx, pattern)
	next := change(stored.rule)
	if err != nil || next == stored.rule {
		return stored.rule, err
	}
	if stored.rule == NoRule && stored.count >= group.MaxRules {
		return stored.rule, fmt.Errorf(`%w: the queue has %d rules, which is the limit; delete one, or let a prefix such as "tenant:*" cover several groups`,
			backend.ErrInvalid, group.MaxRules)
	}
	write := backend.Put(l.Keys.Rule.Key(pattern), next.Encode(), 0)
	if next == NoRule {
		write = backend.Delete(write.Key)
	}
	call := l.batcher.NewCall()
	outcome, err := call.Send(ctx, backend.Change{
		Guards: []backend.Guard{backend.Unchanged(l.Keys.Rules, stored.revision)},
		Writes: []backend.Write{write, backend.Put(l.Keys.Rules, nil, 0)},
	})
	if err != nil || outcome.Applied {
		return stored.rule, unknownIfSent(call, err)
	}
	// The refusal may follow this call's own write, whose answer was lost.
	if now, err := l.readRule(ctx, pattern); err != nil || now.rule == next {
		return stored.rule, unknownIfSent(call, err)
	}
	return stored.rule, retry.ErrConflict
}

// storedRule is one rule, with the number and the revision of all the rules.
type storedRule struct {
	rule            layout.GroupRule
	count, revision int64
}

func (l *Ledger) readRule(ctx context.Context, pattern string) (stored storedRule, err error) {
	err = retry.While(ctx, retry.Transient, func() error {
		entries, _, err := l.Store.Get(ctx, backend.Ref{Key: l.Keys.Rules}, backend.Ref{Key: l.Keys.Rule.Key(pattern)})
		if err != nil {
			return err
		}
		if stored.revision, stored.rule = entries[0].Modified, NoRule; entries[1].Exists() {
			stored.rule = layout.DecodeGroupRule(entries[1].Value)
			return nil
		}
		stored.count, err = chunk.Total(ctx, l.Store, l.Keys.Rule.Range())
		return err
	})
	return stored, err
}
