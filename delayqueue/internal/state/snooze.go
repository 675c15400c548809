package state

import (
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A snooze is short, and an attempt is quick, if it is under this.
const shortSnooze = 100 * time.Millisecond

// loopDelays are the least delays, in turn, of a task that keeps making short snoozes.
//
// A record does not say whether its delay was asked for, so a long delay is taken as
// part of a loop only if it is one of these. That is why the last is not a round second.
var loopDelays = []time.Duration{
	10 * time.Millisecond, 20 * time.Millisecond, 40 * time.Millisecond, 80 * time.Millisecond,
	160 * time.Millisecond, 320 * time.Millisecond, 640 * time.Millisecond, 999 * time.Millisecond,
}

// snoozeDelay returns how long a running task waits if it asks to snooze for a time. It
// slows a loop of quick attempts and short snoozes, since each rewrites the record.
//
// A task is not slowed in its last minute before it expires, so that it keeps its last chances.
func (t *Task) snoozeDelay(asked time.Duration, now layout.Time) time.Duration {
	if asked >= shortSnooze || t.Expired(now.Add(time.Minute)) || t.Event != layout.Snoozed || len(t.History) == 0 {
		return asked
	}
	previous := t.History[len(t.History)-1]
	delay := t.Due.Sub(previous.Ended)
	step, wasSlowed := slices.BinarySearch(loopDelays, delay)
	bothQuick := max(previous.Ended.Sub(previous.Started), now.Sub(t.Claim.Started)) < shortSnooze
	if !bothQuick || delay >= shortSnooze && !wasSlowed {
		return asked
	}
	if wasSlowed {
		step = min(step+1, len(loopDelays)-1)
	}
	return max(asked, loopDelays[step])
}
