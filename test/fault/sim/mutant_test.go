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
		file, was, becomes string
		breaks             history.Promise
		seeds              int
	}{
		"the claim's guard": {
			"delayqueue/internal/state/change.go", "backend.Present(keys.Due.At(slot)),", "", history.CancelIsFinal, 500,
		},
		"the sweep": {
			"delayqueue/internal/consumer/index/index.go", "page, err := x.ledger.Store.List(ctx, query)",
			"_ = query; page, err := backend.Page{}, ctx.Err()", history.NoneLost, 500,
		},
		"the clash rule": {
			"backend/batch.go", " || b.clashes(change)", "", history.KeysAgree, 500,
		},
		"the check of the leader's features": {
			"delayqueue/internal/consumer/leader/takeover.go", "!leader.Has(layout.AnswersProbes) || ", "", history.OlderLeaderStays, 60,
		},
		"the answer to a probe": {
			"delayqueue/internal/consumer/membership/members.go", "m.answerProbes()", "", healthyLeaderStays, 60,
		},
	} {
		t.Run(name, func(t *testing.T) {
			overlay := mutate(t, m.file, m.was, m.becomes)
			out, _ := exec.Command("go", "test", "-overlay", overlay, "-count=1", ".", "-run", "TestPromisesHoldUnderFaults", "-seeds", strconv.Itoa(m.seeds)).CombinedOutput()
			if n := strings.Count(string(out), string(m.breaks)+": "); n == 0 {
				t.Errorf("no history broke %q:\n%.2000s", m.breaks, out)
			} else {
				t.Logf("%q was broken %d times in %d seeds", m.breaks, n, m.seeds)
			}
		})
	}
}

// mutate returns an overlay for the go command that changes one file of the project.
func mutate(t *testing.T, file, was, becomes string) string {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join("../../..", file))
	check(err)
	source, err := os.ReadFile(path)
	check(err)
	if n := strings.Count(string(source), was); n != 1 {
		t.Fatalf("%s has %q %d times, want once", file, was, n)
	}
	mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
	check(os.WriteFile(mutant, []byte(strings.Replace(string(source), was, becomes, 1)), 0o600))
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutant}})
	check(err)
	check(os.WriteFile(overlay, mapping, 0o600))
	return overlay
}
