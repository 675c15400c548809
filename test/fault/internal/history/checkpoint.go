package history

import "slices"

// Checkpoint is an attempt's call to store one. It is logged before it is sent, with an unknown
// answer, and again when it has returned. An attempt makes one call at a time, each with other data.
type Checkpoint struct {
	ID    string `json:"id"`
	Token int64  `json:"token"`
	// Data is empty if the call removes the checkpoint.
	Data   string `json:"data"`
	Answer Answer `json:"answer"`
	Error  string `json:"error,omitempty"`
	// Stale says that it failed because the attempt had ended.
	Stale bool `json:"stale,omitempty"`
}

// checkpoint returns the one in a record or a claim, and whether there is one. The change may be nil.
func (c *Change) checkpoint() (data string, has bool) {
	if c == nil || c.Value.Checkpoint == nil {
		return "", false
	}
	return string(*c.Value.Checkpoint), true
}

// checkpoint returns the one that the task's next attempt should get.
func (k keys) checkpoint() string {
	data, has := k.in("run").checkpoint()
	if !has {
		data, _ = k.in("task").checkpoint()
	}
	return data
}

// startsAfresh reports whether a record is the first of a task. It may be nil.
func (c *Change) startsAfresh() bool {
	return c != nil && (c.Value.Event == "enqueued" || c.Value.Event == "replaced")
}

// callFor returns the place among the task's calls of the one that a claim's checkpoint came from,
// or -1 if the attempt with the token made no such call.
func (t *task) callFor(token int64, claim *Change) int {
	data, has := claim.checkpoint()
	return slices.IndexFunc(t.checkpoints, func(call *Checkpoint) bool { return has && call.Token == token && call.Data == data })
}

// checkCheckpointOfClaim requires a claim's checkpoint to come from that claim's attempt, while the
// claim stands, and in the order of the calls. The claim may be nil.
func (c *checker) checkCheckpointOfClaim(t *task, before keys, claim *Change) {
	if claim == nil {
		return
	}
	data, has := claim.checkpoint()
	if !claim.extends(before.in("run")) {
		if has {
			c.broken(CheckpointIsFenced, t.id, "revision %d stored %q for a claim that did not stand: it was %v", claim.Revision, data, before)
		}
		return
	}
	token := c.token(t, claim)
	switch call, earlier := t.callFor(token, claim), t.callFor(token, before.in("run")); {
	case has && call < 0:
		c.broken(CheckpointIsFenced, t.id, "revision %d stored %q, which the attempt of claim %d never sent", claim.Revision, data, token)
	case call < earlier:
		c.broken(CheckpointKept, t.id, "revision %d went back from %q to %q", claim.Revision, before.checkpoint(), data)
	case call > earlier:
		if c.LongTasks.Checkpoints++; claim.Value.Deadline != 0 {
			c.LongTasks.ByDeliveries++
		}
	}
}

// checkCheckpointOfRecord requires a record to take over the checkpoint, unless its task is done
// or new. The record may be nil.
func (c *checker) checkCheckpointOfRecord(t *task, before keys, record *Change) {
	if record == nil {
		return
	}
	want, history := before.checkpoint(), record.Value.History
	_, claimHadOne := before.in("run").checkpoint()
	switch {
	case record.Value.Event == "replaced" && want != "":
		c.LongTasks.Dropped++
	case claimHadOne && len(history) > 0 && history[len(history)-1].Outcome == "lost":
		c.LongTasks.Recovered++
	}
	if record.startsAfresh() || record.Value.Event == "done" || c.byRelease1(record) {
		want = ""
	}
	if got, _ := record.checkpoint(); got != want {
		c.broken(CheckpointKept, t.id, "revision %d made it %s with the checkpoint %q, want %q", record.Revision, record.Value.Event, got, want)
	}
}

// checkCheckpointGiven holds the start of an attempt to the last checkpoint that any claim on its task
// stored. It does not go by the records, which only pass that on.
func (c *checker) checkCheckpointGiven(t *task, a *Attempt) {
	want := ""
	for _, s := range t.steps {
		switch data, has := s.find("run", false).checkpoint(); {
		case s.revision() == a.Token && c.byRelease1(s.find("run", false)):
			want = ""
		case s.revision() >= a.Token || c.restores.undid(s.revision(), a.Token):
		case s.find("task", false).startsAfresh(), c.byRelease1(s.find("task", false)):
			want = ""
		case has:
			want = data
		}
	}
	if a.Checkpoint != want {
		c.broken(GoesOnFromCheckpoint, t.id, "claim %d was given %q, want %q", a.Token, a.Checkpoint, want)
	} else if want != "" {
		c.LongTasks.Resumed++
	}
}

// checkCheckpointAnswer holds the answer to a call to the writes of its attempt's claim.
func (c *checker) checkCheckpointAnswer(t *task, call *Checkpoint) {
	if call.Answer == Unknown {
		return
	}
	stored := slices.IndexFunc(t.steps, func(s step) bool {
		claim := s.find("run", false)
		data, has := claim.checkpoint()
		return has && data == call.Data && c.token(t, claim) == call.Token
	})
	switch {
	case call.Answer == Accepted && stored < 0:
		c.broken(TrueCheckpoints, t.id, "claim %d was told that %q was stored, and it never was", call.Token, call.Data)
	case call.Answer == Refused && stored >= 0:
		c.broken(TrueCheckpoints, t.id, "revision %d stored %q for a call that failed with %q", t.steps[stored].revision(), call.Data, call.Error)
	case call.Stale:
		c.LongTasks.Stale++
	}
}
