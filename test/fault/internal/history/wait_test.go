package history_test

import (
	"testing"

	"github.com/delayq/delayq/test/fault/internal/history"
)

func TestAWaitIsHeldToTheEndsOfItsTask(t *testing.T) {
	first, second := &history.End{State: "done", Payload: "first"}, &history.End{State: "done", Payload: "second"}
	// Two tasks have had the ID, one after the other, and both are done.
	for name, c := range map[string]struct {
		wait   history.Wait
		breaks history.Promise
	}{
		"its task's end":        {history.Wait{After: "first", End: first}, ""},
		"a later task's end":    {history.Wait{After: "first", End: second}, ""},
		"an earlier task's end": {history.Wait{After: "second", End: first}, history.TrueWaits},
		"another state":         {history.Wait{After: "first", End: &history.End{State: "dead", Payload: "first"}}, history.TrueWaits},
		"another result":        {history.Wait{After: "first", End: &history.End{State: "done", Payload: "first", Result: "r"}}, history.TrueWaits},
		"no end yet":            {history.Wait{After: "first", End: &history.End{State: "enqueued", Payload: "first"}}, history.TrueWaits},
		"a missed end":          {history.Wait{After: "first", Missed: second}, history.TrueWaits},
		"an overwritten end":    {history.Wait{After: "first", Missed: first}, ""},
		"not found":             {history.Wait{After: "first", NotFound: true}, history.TrueWaits},
		"an error":              {history.Wait{After: "first", Error: "no answer"}, history.TrueWaits},
	} {
		s := newScript(history.Limits{})
		for _, payload := range []string{"first", "second"} {
			from := len(s.entries)
			s.enqueue(0, "a")
			s.start("a", claiming{})
			s.succeed("a")
			for _, entry := range s.entries[from:] {
				if entry.Change != nil {
					entry.Change.Payload = payload
				} else {
					entry.Attempt.Payload = payload
				}
			}
		}
		c.wait.ID = "a"
		s.log(history.Entry{Wait: &c.wait})
		s.wantOnly(t, name, c.breaks)
	}
}
