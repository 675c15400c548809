package history_test

import (
	"testing"

	"github.com/delayq/delayq/test/fault/internal/history"
)

// asksToCount starts a task whose handler succeeds, and asks to add to the counter "0".
func (s *script) asksToCount(id string) {
	s.start(id, claiming{})
	s.returns(id, "succeeded")
	s.entries[len(s.entries)-1].Attempt.Counter = "0"
}

func (s *script) counter(id string, count int) history.Change {
	return history.Change{Folder: "counter", ID: "0", Value: history.Value{Count: count, Task: id, Token: s.tasks[id].token}}
}

// counts stores a task's success together with a value of the counter.
func (s *script) counts(id string, count int) {
	s.endClaim(id, "done", "succeeded", s.counter(id, count))
}

// fails stores a failure with an error, and then runs the task to its end.
func (s *script) fails(id, text string) {
	s.retry(id, "failed")
	s.tasks[id].record.History[0].Error = text
	s.start(id, claiming{})
	s.succeed(id)
}

func TestACounterIsHeldToTheTasksThatAreDone(t *testing.T) {
	const refusal = "the change of OnSuccess was not applied: a guard does not hold"
	// Each case begins when "a" has made the counter 1, and the handler of "b" has returned.
	for name, c := range map[string]struct {
		then   func(*script)
		breaks history.Promise
	}{
		"it adds one":       {func(s *script) { s.counts("b", 2) }, ""},
		"it is refused":     {func(s *script) { s.fails("b", refusal) }, ""},
		"it fails for less": {func(s *script) { s.fails("b", "for now") }, history.NoStaleResult},
		"an update is lost": {func(s *script) { s.counts("b", 1) }, history.CountedOnce},
		"it adds two":       {func(s *script) { s.counts("b", 3) }, history.CountedOnce},
		"it adds nothing":   {func(s *script) { s.endClaim("b", "done", "succeeded") }, history.CountedOnce},
		"it adds a revision late": {func(s *script) {
			s.endClaim("b", "done", "succeeded")
			s.commit(s.counter("b", 2))
		}, history.CountedOnce},
		"it adds twice": {func(s *script) {
			s.counts("b", 2)
			s.commit(s.counter("b", 3))
		}, history.CountedOnce},
		"it adds after an abort": {func(s *script) {
			s.abort("b")
			s.commit(s.counter("b", 2))
		}, history.CountedOnce},
		"it adds again after a restore": {func(s *script) {
			s.counts("b", 2)
			s.restore(1)
			s.tasks["b"].record.Attempts = 0
			s.counts("b", 2)
		}, ""},
		"it counts on from what a restore undid": {func(s *script) {
			s.counts("b", 2)
			s.restore(1)
			s.tasks["b"].record.Attempts = 0
			s.counts("b", 3)
		}, history.CountedOnce},
	} {
		s := newScript(history.Limits{})
		s.enqueue(0, "a", "b")
		s.asksToCount("a")
		s.counts("a", 1)
		s.asksToCount("b")
		c.then(s)
		s.wantOnly(t, name, c.breaks)
	}
}
