package doctor

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// checkConsumers names each consumer that lacks a feature which another has, or which the queue uses.
func checkConsumers(ctx context.Context, l *ledger.Ledger, usesGroups bool) []Finding {
	members, err := l.Members(ctx)
	if err != nil {
		return []Finding{failed(TopicConsumers, err)}
	}
	if len(members) == 0 {
		return []Finding{found(TopicConsumers, "none")}
	}
	var findings []Finding
	features := members.Features()
	for _, m := range members {
		if usesGroups && !m.Has(layout.KeepsGroups) {
			findings = append(findings, found(TopicConsumers, "consumer %q lacks the feature %s, which this queue uses", m.ID, layout.KeepsGroups).
				raise(LevelWarning, "Upgrade it. It ignores the limits, order and pauses of groups, and priorities."))
		} else if missing := m.Lacks(features); len(missing) > 0 {
			findings = append(findings, found(TopicConsumers, "consumer %q lacks the features %v, which others have", m.ID, missing).
				raise(LevelWarning, "Upgrade it. Until every process is upgraded, use nothing that the newer release adds."))
		}
	}
	switch {
	case len(findings) > 0:
		return findings
	case len(features) == 0:
		return []Finding{found(TopicConsumers, "%d, all of release 1, which has no features", len(members))}
	default:
		return []Finding{found(TopicConsumers, "%d, each with the features %v", len(members), features)}
	}
}
