package doctor

import (
	"context"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// This is the part of an [indexCheck] that checks lanes and holds. A process of release 1 leaves them
// behind, and the leader repairs them, so their faults are only warnings.

const leaderRepairs = "The leader repairs this by itself, unless it is of release 1. Upgrade every process, and keep a consumer running."

// laneOf returns the key that a task should have in Lane, if any.
func (a *indexCheck) laneOf(t state.Task) string {
	if entry := t.Entry(t.ID); t.Waiting() && entry.HasLane() {
		return a.keys.Lane.At(entry.Place())
	}
	return ""
}

// holdOf returns the key of the hold that a task should have, if any.
func (a *indexCheck) holdOf(t state.Task) string {
	if name := t.HeldGroup(); name != "" && t.Unfinished() {
		return a.keys.Hold.Of(name)
	}
	return ""
}

func (a *indexCheck) findMissingLanesAndHolds(ctx context.Context, records []snapshot) error {
	for _, s := range records {
		a.sawGroups = a.sawGroups || s.task.Unfinished() && s.task.Entry(s.task.ID).HasLane()
	}
	noLane, err := a.lacking(ctx, records, a.laneOf)
	if err != nil {
		return err
	}
	for _, t := range noLane {
		a.warnings.add(leaderRepairs, "waiting task %q is missing from the lane of its group and priority, and may run late", t.ID)
	}
	noHold, err := a.lacking(ctx, records, a.holdOf)
	for _, t := range noHold {
		a.warnings.add("Reschedule it while it waits, which writes the hold again.",
			"the ordered group %q has no hold for task %q, so a later task may overtake it", t.HeldGroup(), t.ID)
	}
	return err
}

func (a *indexCheck) findStrayLanes(ctx context.Context, lanes []candidate) error {
	seen, err := a.readTogether(ctx, lanes)
	for _, s := range seen {
		if _, wellFormed := a.keys.Lane.Entry(s.entry); s.entry.Exists() && s.task.Damage == nil && s.entry.Key != a.laneOf(s.task) {
			remedy := leaderRepairs
			if !wellFormed {
				remedy = deleteKey
			}
			a.warnings.add(remedy, "the lane entry %q is left over", s.entry.Key)
		}
	}
	return err
}

// findStrayHolds reads holds to learn their tasks' IDs, and then reads both.
func (a *indexCheck) findStrayHolds(ctx context.Context, holds []candidate) error {
	refs := make([]backend.Ref, len(holds))
	for i, s := range holds {
		refs[i].Key = s.key
	}
	entries, _, err := a.store.Get(ctx, refs...)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		holds[i].id = layout.DecodeUsage[layout.Hold](entry.Value).ID
	}
	seen, err := a.readTogether(ctx, holds)
	for i, s := range seen {
		if s.entry.Exists() && s.entry.Modified == entries[i].Modified && s.entry.Key != a.holdOf(s.task) {
			name, _ := a.keys.Hold.Group(s.entry.Key)
			a.warnings.add(leaderRepairs, "the hold of group %q for task %q is left over, and blocks the group while it is ordered", name, s.task.ID)
		}
	}
	return err
}
