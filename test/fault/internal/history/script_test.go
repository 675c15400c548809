package history_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

// script writes the history of some tasks in the group "g". Each method that changes the store
// is one revision, and takes a millisecond. The script enforces no limit.
type script struct {
	entries  []history.Entry
	revision int64
	now      time.Duration
	tasks    map[string]*scripted
}

type scripted struct {
	record history.Value
	claim  history.Value
	token  int64
	how    claiming
}

// claiming is how a task is claimed. By default that is by consumer "c", under the rule "g*".
type claiming struct {
	by, rule string
	permit   int
	hold     bool
	skew     time.Duration
	// visibility makes it a delivery.
	visibility time.Duration
}

// permitLease is the lease of every permit.
const permitLease = 7

func newScript(limits history.Limits) *script {
	s := &script{tasks: make(map[string]*scripted)}
	spread := history.Value{Spread: true}
	s.commit(history.Change{Folder: "consumer", ID: "c", Value: spread}, history.Change{Folder: "consumer", ID: "d", Value: spread})
	s.setRule("g*", history.Value{Limits: limits})
	return s
}

func (s *script) log(entry history.Entry) {
	entry.At = time.Unix(0, int64(s.now))
	s.entries = append(s.entries, entry)
}

func (s *script) commit(changes ...history.Change) {
	s.revision, s.now = s.revision+1, s.now+time.Millisecond
	for _, change := range changes {
		change.Revision = s.revision
		s.log(history.Entry{Change: &change})
	}
}

func (s *script) setRule(pattern string, rule history.Value) {
	s.commit(history.Change{Folder: "rule", ID: pattern, Value: rule})
}

func (s *script) inLine(id string, deleted bool) []history.Change {
	record := s.tasks[id].record
	place := history.Value{Place: record.Place}
	return []history.Change{
		{Folder: "due", ID: id, Time: record.Due, Value: place, Deleted: deleted},
		{Folder: "lane", ID: id, Time: record.Due, Value: place, Deleted: deleted},
	}
}

func (s *script) enqueue(due time.Duration, ids ...string) {
	for _, id := range ids {
		place := history.Place{Group: "g", Stamp: s.revision}
		s.tasks[id] = &scripted{record: history.Value{Event: "enqueued", Due: int64(due), Max: 5, Place: place}}
		s.commit(append(s.inLine(id, false), history.Change{Folder: "task", ID: id, Value: s.tasks[id].record})...)
	}
}

// start claims a task, no sooner than it is due, and starts its handler.
func (s *script) start(id string, how claiming) {
	t := s.tasks[id]
	if how.by == "" {
		how.by = "c"
	}
	if how.rule == "" {
		how.rule = "g*"
	}
	s.now = max(s.now, time.Duration(t.record.Due)-how.skew)
	clock := s.now + how.skew
	t.how, t.token = how, s.revision+1
	t.claim = history.Value{Run: history.Run{By: how.by, Start: int64(clock)}, Place: history.Place{Group: "g"}, Pattern: how.rule, Writer: fmt.Sprint(t.token)}
	if how.visibility > 0 {
		t.claim.Deadline = int64(clock + how.visibility)
	}
	changes := append(s.inLine(id, true), s.claimKeys(id, false)...)
	if how.hold {
		changes = append(changes, history.Change{Folder: "hold", ID: "g", Value: history.Value{Task: id}})
	}
	s.commit(append(changes, s.permitKey(id, false)...)...)
	s.log(history.Entry{Attempt: &history.Attempt{ID: id, Token: t.token, Clock: time.Unix(0, int64(clock)), Skew: how.skew}})
}

func (s *script) claimKeys(id string, deleted bool) []history.Change {
	claim := s.tasks[id].claim
	changes := []history.Change{{Folder: "run", ID: id, Value: claim, Deleted: deleted}}
	if claim.Deadline != 0 {
		changes = append(changes, history.Change{Folder: "deadline", ID: id, Time: claim.Deadline, Deleted: deleted})
	}
	return changes
}

func (s *script) permitKey(id string, deleted bool) []history.Change {
	switch number := s.tasks[id].how.permit; {
	case number == 0:
		return nil
	case deleted:
		return []history.Change{{Folder: "permit", ID: "g", Number: number, Deleted: true}}
	default:
		return []history.Change{{Folder: "permit", ID: "g", Number: number, Lease: permitLease, Value: history.Value{Task: id}}}
	}
}

func (s *script) extend(id string, by time.Duration) {
	oldDeadline := s.claimKeys(id, true)[1:]
	s.tasks[id].claim.Deadline += int64(by)
	s.commit(append(append(oldDeadline, s.claimKeys(id, false)...), s.permitKey(id, false)...)...)
}

func (s *script) returns(id, result string) {
	s.now += time.Millisecond
	s.log(history.Entry{Attempt: &history.Attempt{ID: id, Token: s.tasks[id].token, Result: result}})
}

// endClaim stores the record that follows an outcome, together with some other changes.
func (s *script) endClaim(id, event, outcome string, others ...history.Change) {
	t := s.tasks[id]
	t.record.Event, t.record.At = event, int64(s.now)
	t.record.History = []history.Run{{By: t.claim.By, Start: t.claim.Start, Outcome: outcome}}
	if outcome != "aborted" {
		t.record.Attempts++
	}
	s.commit(append(append(s.claimKeys(id, true), others...), history.Change{Folder: "task", ID: id, Value: t.record})...)
}

func (s *script) succeed(ids ...string) {
	for _, id := range ids {
		s.returns(id, "succeeded")
		others := s.permitKey(id, true)
		if s.tasks[id].how.hold {
			others = append(others, history.Change{Folder: "hold", ID: "g", Deleted: true})
		}
		s.endClaim(id, "done", "succeeded", others...)
	}
}

// retry ends an attempt with an outcome, and makes its task due a second later. A hold stays.
func (s *script) retry(id, outcome string) {
	s.tasks[id].record.Due = int64(s.now + time.Second)
	s.endClaim(id, "retrying", outcome, append(s.inLine(id, false), s.permitKey(id, true)...)...)
}

func (s *script) abort(id string) {
	s.log(history.Entry{Call: &history.Call{ID: id, Event: "aborted", Answer: history.Unknown}})
	s.endClaim(id, "cancelled", "aborted", history.Change{Folder: "cancelled", ID: id})
}

// restore undoes the last few revisions.
func (s *script) restore(undone int64) {
	s.log(history.Entry{Restore: &history.Restore{Snapshot: s.revision - undone, Resumed: s.revision + 1}})
}

// wantOnly requires the script to break one promise and no other, or none if that is empty.
func (s *script) wantOnly(t *testing.T, name string, promise history.Promise) {
	t.Helper()
	violations := history.Check(s.entries).Violations
	other := func(v history.Violation) bool { return v.Promise != promise }
	if slices.ContainsFunc(violations, other) || promise != "" && len(violations) == 0 {
		t.Errorf("%s: the violations are %v, want only %q", name, violations, promise)
	}
}
