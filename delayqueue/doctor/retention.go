package doctor

import (
	"cmp"
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// withFreeSpace makes a finding on space a warning if there is next to no room for new tasks.
// They are refused well before the quota is reached.
func (c *checker) withFreeSpace(ctx context.Context, finding Finding, remedy string) Finding {
	l := ledger.New(c.store, c.keys(cmp.Or(c.options.Queue, "default")), ledger.Options{})
	defer l.Close()
	usage, err := l.NewMeter().Measure(ctx)
	if err != nil || !usage.Low() {
		return finding // the other checks report a store that has stopped answering
	}
	finding.Summary += "; there is little or no room for new tasks, which are refused unless finished ones can give way"
	if finding.Level == LevelOK {
		return finding.raise(LevelWarning, remedy)
	}
	return finding
}

// checkRetention has a finding only if finished tasks were lately deleted for lack of space.
func checkRetention(ctx context.Context, l *ledger.Ledger) []Finding {
	dropped, err := l.Dropped(ctx)
	switch {
	case err != nil:
		return []Finding{failed(TopicRetention, err)}
	case dropped.Tasks == 0:
		return nil
	}
	return []Finding{found(TopicRetention, "%d done or cancelled tasks were deleted early for lack of space; the last at %s, %v after it finished",
		dropped.Tasks, dropped.At.Std().UTC().Format(time.RFC3339), dropped.At.Sub(dropped.Finished).Round(time.Second)).
		raise(LevelWarning, "A repeated ID is refused only while its task is kept. To keep tasks longer, raise the store's quota.")}
}
