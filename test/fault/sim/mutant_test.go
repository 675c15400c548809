package sim_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/delayq/delayq/test/fault/internal/history"
)

var mutants = flag.Bool("mutants", false, "build delayq with each safeguard removed, and see that the checker objects")

// mostSeeds is far more than any mutant needs. A run stops at the first seed that catches it.
const mostSeeds = 5000

// safeguards are the edits that remove each one, and the promise that must then be broken.
var safeguards = map[string]struct {
	breaks history.Promise
	edits  []edit
}{
	"the claim's guard": {history.CancelIsFinal, []edit{
		{"delayqueue/internal/state/change.go", "backend.Unchanged(keys.Due.At(indexEntry), candidate.Revision),", ""},
	}},
	"the sweep": {history.NoneLost, []edit{
		{"delayqueue/internal/consumer/index/index.go", "page, err := x.ledger.Store.List(ctx, query)", "_ = query; page, err := backend.Page{}, ctx.Err()"},
	}},
	// While the callers of one key take turns, their changes hardly ever meet in a commit.
	"the clash rule": {history.KeysAgree, []edit{
		{"backend/batch.go", " || b.clashes(change)", ""},
		{"delayqueue/internal/turns/turns.go", "turn: make(chan struct{}, 1)", "turn: make(chan struct{}, 1000)"},
	}},
	"the check of the leader's features": {history.OlderLeaderStays, []edit{
		{"delayqueue/internal/consumer/leader/takeover.go", "!leader.Has(layout.AnswersProbes) || ", ""},
	}},
	"the answer to a probe": {healthyLeaderStays, []edit{
		{"delayqueue/internal/consumer/membership/members.go", "m.answerProbes()", ""},
	}},
	"the guard on taking a permit": {history.WithinConcurrency, []edit{
		{"delayqueue/internal/state/limits.go", "leases.Permit)", "leases.Permit); " + dropLastGuard},
	}},
	"the guard on the rate": {history.WithinRate, []edit{
		{"delayqueue/internal/state/limits.go", "leases.Rate)", "leases.Rate); " + dropLastGuard},
	}},
	"the guard on the rules": {history.CurrentRule, []edit{
		{"delayqueue/internal/state/limits.go", "candidate.RulesRevision))", "candidate.RulesRevision)); " + dropLastGuard},
	}},
	"the guard on returning a permit": {history.PermitsKept, []edit{
		{"delayqueue/internal/state/limits.go", "Guards: []backend.Guard{guard}, ", ""},
	}},
	"the permit that outlasts an abort": {history.WithinConcurrency, []edit{
		{"delayqueue/internal/state/limits.go", "outcome != layout.OutcomeAborted && ", ""},
	}},
	"the return of a replaced attempt's permit": {history.NothingLeftOver, []edit{
		{"delayqueue/internal/ledger/claim.go", "cmp.Or(l.ReturnPermit(ctx, t), err)", "state.ErrStale"},
	}},
	"the hold": {history.WaitsForHeld, []edit{
		{"delayqueue/internal/consumer/picker/status.go", "held := g.rule.Ordered && g.usage.Hold.Exists()", "held := false"},
	}},
	"due order before priority": {history.InDueOrder, []edit{
		{"delayqueue/internal/consumer/picker/status.go", "case g.rule.Ordered:", "case false:"},
	}},
	"the removal of a claimed task's lane": {history.KeysAgree, []edit{
		{"delayqueue/internal/state/change.go", "if candidate.HasLane() {", "if false {"},
	}},
	"the check that a lane needs repair": {history.WaitingIsFree, []edit{
		{"delayqueue/internal/ledger/repair.go", "case due.Modified == lane.Modified:", ""},
	}},
	"the claim's guard on the change of OnSuccess": {history.CountedOnce, []edit{
		{"delayqueue/internal/ledger/transaction.go", "append(whole.Guards, part.Guards...)", "whole.Guards"},
	}},
	"the checkpoint's guard on the claim": {history.CheckpointIsFenced, []edit{
		{"delayqueue/internal/state/checkpoint.go", "append(t.guards(keys), ", "append([]backend.Guard{}, "},
	}},
	"carrying the checkpoint to the record": {history.GoesOnFromCheckpoint, []edit{
		{"delayqueue/internal/state/attempt.go", "t.LatestCheckpoint()", "t.Checkpoint"},
	}},
	"the guard on the set's key": {history.NoOlderVersion, []edit{
		{"delayqueue/internal/ledger/schedule_set.go", "transition, &w.guard)", "transition, nil)"},
	}},
	"the second plan of an apply": {history.EndsOnHighest, []edit{
		{"delayqueue/schedule_apply.go", "if plan, err = a.plan(ctx); err != nil {", "if err != nil {"},
	}},
}

const dropLastGuard = "change.Guards = change.Guards[:len(change.Guards)-1]"

func TestTheCheckerCatchesARemovedSafeguard(t *testing.T) {
	if !*mutants {
		t.Skip("it compiles a copy of the queue for each; give -mutants")
	}
	for name, m := range safeguards {
		t.Run(name, func(t *testing.T) {
			program := filepath.Join(t.TempDir(), "mutant")
			build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", mutate(t, m.edits), "-o", program)
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
			if seeds, broken := runUntilBroken(t, program, m.breaks); broken {
				t.Logf("%q was broken within %d seeds", m.breaks, seeds)
			} else {
				t.Errorf("no history broke %q in %d seeds", m.breaks, seeds)
			}
		})
	}
}

// runUntilBroken runs a build of the simulation until it reports a promise as broken. It returns how many seeds had begun.
func runUntilBroken(t *testing.T, program string, promise history.Promise) (seeds int, broken bool) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	run := exec.CommandContext(ctx, program, "-test.v", "-test.timeout=10m", "-test.run=TestPromisesHoldUnderFaults", "-seeds", strconv.Itoa(mostSeeds))
	run.Stderr = t.Output()
	out, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(out); !broken && lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "=== CONT") {
			seeds++
		}
		broken = strings.Contains(lines.Text(), string(promise)+": ")
	}
	stop()
	_ = run.Wait() // it was killed, or its output has told the result
	return seeds, broken
}

// edit changes one piece of text in a file of the project.
type edit struct{ file, was, becomes string }

// mutate returns an overlay for the go command that makes some edits, each in another file.
func mutate(t *testing.T, edits []edit) string {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	replace := make(map[string]string)
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join("../../..", e.file))
		check(err)
		source, err := os.ReadFile(path)
		check(err)
		if n := strings.Count(string(source), e.was); n != 1 {
			t.Fatalf("%s has %q %d times, want once", e.file, e.was, n)
		}
		replace[path] = filepath.Join(t.TempDir(), "mutant.go")
		check(os.WriteFile(replace[path], []byte(strings.Replace(string(source), e.was, e.becomes, 1)), 0o600))
	}
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	check(err)
	check(os.WriteFile(overlay, mapping, 0o600))
	return overlay
}
