package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// checkGroups names the patterns that are paused. It has no finding if the queue has no rules.
func checkGroups(ctx context.Context, l *ledger.Ledger, queue string) (findings []Finding, hasRules bool) {
	rules, err := l.Rules(ctx)
	if err != nil {
		return []Finding{failed(TopicGroups, err)}, false
	}
	if len(rules.ByPattern) == 0 {
		return nil, false
	}
	paused := slices.DeleteFunc(slices.Sorted(maps.Keys(rules.ByPattern)), func(pattern string) bool { return !rules.ByPattern[pattern].Paused })
	if len(paused) == 0 {
		return []Finding{found(TopicGroups, "no group is paused (%d rules checked)", len(rules.ByPattern))}, true
	}
	finding := found(TopicGroups, "the groups that match %q are paused", paused[:min(len(paused), maxListed)])
	if len(paused) > maxListed {
		finding.Summary += fmt.Sprintf(", and those of %d more patterns", len(paused)-maxListed)
	}
	return []Finding{finding.raise(LevelWarning, fmt.Sprintf("When they should run again, use 'delayq group resume PATTERN -q %s'.", queue))}, true
}
