package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// checkSchedules names the schedules that will not tick when they should. It reports
// whether any has a group or a priority.
func checkSchedules(ctx context.Context, l *ledger.Ledger, queue string) (findings []Finding, usesGroups bool) {
	faults, checked := faultList{topic: TopicSchedules, level: LevelFailure}, 0
	for s, err := range l.Schedules(ctx, "") {
		if err != nil {
			return append(faults.listed, failed(TopicSchedules, err)), usesGroups
		}
		checked++
		usesGroups = usesGroups || s.Group != "" || s.Priority != 0
		switch {
		case s.Usable() != nil:
			faults.add("Put it again, or delete it.", "schedule %q cannot be decoded, and does not tick", s.Name)
		case !s.Paused && s.Ahead(l.Now()):
			faults.add(fmt.Sprintf("Check the clocks, this machine's too. Then run 'delayq schedule resume %s -q %s'.", s.Name, queue),
				"schedule %q does not tick until %s, because it was written by a clock that was ahead", s.Name, s.Next.Std().Format(time.RFC3339))
		}
	}
	return faults.or(found(TopicSchedules, "none is stuck (%d checked)", checked)), usesGroups
}
