package history

import (
	"cmp"
	"slices"
)

// Release 1 knows nothing of groups, checkpoints or jitter. Its writes are held to every other
// promise. The checker allows only what docs/upgrading.md says that they do.

// Release1Report counts what a consumer of release 1 wrote.
type Release1Report struct {
	// Claims are all that it made, and GroupClaims those of tasks with a group.
	Claims, GroupClaims int
	// Ticks are the tasks that it made for the schedule.
	Ticks int
}

// byRelease1 reports whether release 1 wrote a record or a claim. The change may be nil.
func (c *checker) byRelease1(change *Change) bool {
	return change != nil && c.release1[cmp.Or(change.Value.Writer, change.Value.Origin)]
}

// withoutOldLanes returns a task's keys as of a revision, less the lanes that release 1 has left
// behind. Those are the lanes that were there when it last wrote the task.
func (c *checker) withoutOldLanes(t *task, k keys, revision int64) keys {
	for _, s := range slices.Backward(t.steps) {
		if s.revision() <= revision && !c.restores.undid(s.revision(), revision) && slices.ContainsFunc(s, c.byRelease1) {
			return slices.DeleteFunc(slices.Clone(k), func(key *Change) bool { return key.Folder == "lane" && key.Revision < s.revision() })
		}
	}
	return k
}
