package history_test

import (
	"slices"
	"testing"

	"github.com/delayq/delayq/test/fault/internal/history"
)

// sends logs a call of the current attempt on "a" to store a checkpoint.
func (s *script) sends(data string, answer history.Answer) {
	s.log(history.Entry{Checkpoint: &history.Checkpoint{ID: "a", Token: s.tasks["a"].token, Data: data, Answer: answer}})
}

// putsInClaim writes the latest claim on "a" with a checkpoint.
func (s *script) putsInClaim(data string) {
	s.tasks["a"].claim.Checkpoint = new([]byte(data))
	s.commit(s.claimKeys("a", false)...)
}

func (s *script) stores(data string) {
	s.putsInClaim(data)
	s.sends(data, history.Accepted)
}

// resumes fails the attempt on "a" with a checkpoint in the record, and gives one to the next attempt.
func (s *script) resumes(carried, given string) {
	s.returns("a", "failed")
	s.tasks["a"].record.Checkpoint = new([]byte(carried))
	s.retry("a", "failed")
	s.tasks["a"].record.Checkpoint = nil
	s.start("a", claiming{})
	s.entries[len(s.entries)-1].Attempt.Checkpoint = given
}

// replaces puts a new task in the place of "a", which is running, and starts it.
func (s *script) replaces(carried, given string) {
	t := s.tasks["a"]
	t.record.Event, t.record.Checkpoint = "replaced", new([]byte(carried))
	s.commit(slices.Concat(s.claimKeys("a", true), s.inLine("a", false), []history.Change{{Folder: "task", ID: "a", Value: t.record}})...)
	t.record.Checkpoint = nil
	s.start("a", claiming{})
	s.entries[len(s.entries)-1].Attempt.Checkpoint = given
}

func TestCheckpointsAreHeldToTheirCalls(t *testing.T) {
	// Each case begins when the handler of "a" has stored "1", and ends with its task's success.
	for name, c := range map[string]struct {
		then   func(*script)
		breaks history.Promise
	}{
		"it is passed on":          {func(s *script) { s.resumes("1", "1"); s.resumes("1", "1") }, ""},
		"it is removed":            {func(s *script) { s.resumes("1", "1"); s.stores(""); s.resumes("", "") }, ""},
		"an older one is given":    {func(s *script) { s.stores("2"); s.resumes("2", "1") }, history.GoesOnFromCheckpoint},
		"the record lacks it":      {func(s *script) { s.resumes("", "1") }, history.CheckpointKept},
		"a done task has it":       {func(s *script) { s.tasks["a"].record.Checkpoint = new([]byte("1")) }, history.CheckpointKept},
		"a replace drops it":       {func(s *script) { s.replaces("", "") }, ""},
		"a replace keeps it":       {func(s *script) { s.replaces("1", "") }, history.CheckpointKept},
		"a new task is given it":   {func(s *script) { s.replaces("", "1") }, history.GoesOnFromCheckpoint},
		"a late write goes back":   {func(s *script) { s.stores("2"); s.putsInClaim("1") }, history.CheckpointKept},
		"nobody sent it":           {func(s *script) { s.putsInClaim("2") }, history.CheckpointIsFenced},
		"an earlier claim sent it": {func(s *script) { s.resumes("1", "1"); s.putsInClaim("1") }, history.CheckpointIsFenced},
		"accepted and not stored":  {func(s *script) { s.sends("2", history.Accepted) }, history.TrueCheckpoints},
		"refused and stored":       {func(s *script) { s.putsInClaim("2"); s.sends("2", history.Refused) }, history.TrueCheckpoints},
		"unknown and stored":       {func(s *script) { s.putsInClaim("2"); s.sends("2", history.Unknown) }, ""},
		"a restore undoes it":      {func(s *script) { s.stores("2"); s.restore(1); s.resumes("1", "1") }, ""},
	} {
		s := newScript(history.Limits{})
		s.enqueue(0, "a")
		s.start("a", claiming{})
		s.stores("1")
		c.then(s)
		s.succeed("a")
		s.wantOnly(t, name, c.breaks)
	}
}

func TestAResultIsHeldToItsHandler(t *testing.T) {
	for stored, breaks := range map[string]history.Promise{"given": "", "another": history.NoStaleResult, "": history.NoStaleResult} {
		s := newScript(history.Limits{})
		s.enqueue(0, "a")
		s.start("a", claiming{})
		s.returns("a", "succeeded")
		s.entries[len(s.entries)-1].Attempt.Output = "given"
		s.tasks["a"].record.Result = []byte(stored)
		s.endClaim("a", "done", "succeeded")
		s.wantOnly(t, "storing "+stored, breaks)
	}
}
