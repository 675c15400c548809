package sim_test

import (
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

func TestTheCheckerCatchesARemovedSafeguard(t *testing.T) {
	if !*mutants {
		t.Skip("it compiles a copy of the queue for each; give -mutants")
	}
	for name, m := range map[string]struct {
		breaks history.Promise
		seeds  int
		edits  []edit
	}{
		"the claim's guard": {history.CancelIsFinal, 500, []edit{
			{"delayqueue/internal/state/change.go", "backend.Unchanged(keys.Due.At(slot), turn.Revision),", ""},
		}},
		"the sweep": {history.NoneLost, 500, []edit{
			{"delayqueue/internal/consumer/index/index.go", "page, err := x.ledger.Store.List(ctx, query)", "_ = query; page, err := backend.Page{}, ctx.Err()"},
		}},
		// While the callers of one key take turns, their changes hardly ever meet in a commit.
		"the clash rule": {history.KeysAgree, 700, []edit{
			{"backend/batch.go", " || b.clashes(change)", ""},
			{"delayqueue/internal/turns/turns.go", "turn: make(chan struct{}, 1)", "turn: make(chan struct{}, 1000)"},
		}},
		"the check of the leader's features": {history.OlderLeaderStays, 60, []edit{
			{"delayqueue/internal/consumer/leader/takeover.go", "!leader.Has(layout.AnswersProbes) || ", ""},
		}},
		"the answer to a probe": {healthyLeaderStays, 60, []edit{
			{"delayqueue/internal/consumer/membership/members.go", "m.answerProbes()", ""},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			overlay := mutate(t, m.edits)
			out, _ := exec.Command("go", "test", "-overlay", overlay, "-count=1", ".", "-run", "TestPromisesHoldUnderFaults", "-seeds", strconv.Itoa(m.seeds)).CombinedOutput()
			if n := strings.Count(string(out), string(m.breaks)+": "); n == 0 {
				t.Errorf("no history broke %q:\n%.2000s", m.breaks, out)
			} else {
				t.Logf("%q was broken %d times in %d seeds", m.breaks, n, m.seeds)
			}
		})
	}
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
