package history

import "slices"

// answersProbes is the feature without which a leader cannot be judged by a probe.
const answersProbes = "answers_probes"

// checkTakeovers finds each revision that marks a consumer as draining and deletes the probe.
// The consumer must be one that would have answered.
func (c *checker) checkTakeovers() {
	probeDeleted := make(map[int64]bool)
	for _, change := range c.changes {
		if change.Folder == "probe" && change.Deleted {
			probeDeleted[change.Revision] = true
		} else if change.Folder == "probe" {
			c.Probes++
		}
	}
	for _, change := range c.changes {
		if change.Folder != "consumer" || !change.Value.Draining || !probeDeleted[change.Revision] {
			continue
		}
		c.Takeovers++
		r := c.members.before(change.Revision)
		if i := r.index(change.ID); i < 0 || !slices.Contains(r.members[i].Features, answersProbes) {
			c.broken(OlderLeaderStays, change.ID, "revision %d replaced it, and it had not offered to answer probes", change.Revision)
		}
	}
}
