package history

import "slices"

// checkResult holds the record that ends a claim to what that claim's handler did.
func (c *checker) checkResult(t *task, before keys, record *Change) {
	claim := before.in("run")
	var stored Run
	if history := record.Value.History; len(history) > 0 {
		stored = history[len(history)-1]
	}
	token := c.token(t, claim)
	starts, result := t.handler(token)
	c.expectAddition(t, token, record)
	switch outcome := stored.Outcome; {
	case stored.By != claim.Value.By || stored.Start != claim.Value.Start:
		c.broken(NoStaleResult, t.id, "revision %d ended claim %d with another attempt's result", record.Revision, claim.Revision)
	case outcome == "aborted":
		if !slices.ContainsFunc(t.calls, func(call *Call) bool { return call.Event == "aborted" }) {
			c.broken(NoneLost, t.id, "claim %d was aborted, and nobody asked for that", claim.Revision)
		}
	case outcome == "lost" && claim.Value.Deadline != 0:
		c.broken(RepeatsHaveWhy, t.id, "claim %d was taken as lost, and only its deadline ends a delivery", claim.Revision)
	case outcome == "failed" && claim.Value.Deadline != 0 && record.Value.At >= claim.Value.Deadline:
		c.Expired++
	case outcome == "lost":
		if c.Repeats += starts; c.members.has(stored.By, record.Revision) {
			c.broken(RepeatsHaveWhy, t.id, "claim %d was taken from %s, which had its lease", claim.Revision, stored.By)
		}
	case outcome == "released":
		// A restore can bring back a claim whose result was stored.
		premature := result == "succeeded" || starts > 0 && result == ""
		if c.Repeats += starts; premature && !c.restores.between(claim.Revision, record.Revision) {
			c.broken(RepeatsHaveWhy, t.id, "claim %d was handed back, and its handler gave %q", claim.Revision, result)
		}
	case stored.refusedChange() && t.counterOf(token) != "":
		c.Refused++
	case outcome != result:
		c.broken(NoStaleResult, t.id, "claim %d is stored as %q, and its handler gave %q", claim.Revision, outcome, result)
	}
	if was := before.in("task"); was != nil && !follows(was.Value, stored.Outcome, record.Value) {
		c.broken(RepeatsHaveWhy, t.id, "an attempt that was %s left it %s with %d attempts used, from %d",
			stored.Outcome, record.Value.Event, record.Value.Attempts, was.Value.Attempts)
	}
}

// checkOutput requires a record that is done to have the result that its claim's handler gave, and
// any other to have none. The record may be nil.
func (c *checker) checkOutput(t *task, before keys, record *Change) {
	if record == nil {
		return
	}
	want := ""
	if claim := before.in("run"); claim != nil && record.Value.Event == "done" {
		want = t.outputOf(c.token(t, claim))
	}
	if got := string(record.Value.Result); got != want {
		c.broken(NoStaleResult, t.id, "revision %d made it %s with the result %q, want %q", record.Revision, record.Value.Event, got, want)
	} else if got != "" {
		c.LongTasks.Results++
	}
}

// outputOf returns the result that the handler of a claim gave, or nothing.
func (t *task) outputOf(token int64) string {
	for _, entry := range t.attempts {
		if a := entry.Attempt; a.Token == token && a.Result != "" {
			return a.Output
		}
	}
	return ""
}

// follows reports whether a record is the right one after an attempt's outcome.
func follows(was Value, outcome string, next Value) bool {
	if free, ok := map[string]string{"snoozed": "snoozed", "released": "released", "aborted": "cancelled"}[outcome]; ok {
		return next.Event == free && next.Attempts == was.Attempts
	}
	want := "retrying"
	switch {
	case outcome == "succeeded":
		want = "done"
	case next.Attempts >= was.Max, outcome == "failed" && next.Event == "dead": // a handler may give up early
		want = "dead"
	}
	return next.Event == want && next.Attempts == was.Attempts+1
}
