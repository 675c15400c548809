//go:build unix

package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

// undoToken returns the token in what a bulk command has printed with --json.
func undoToken(t testing.TB, printed string) string {
	var first struct{ Undo string }
	if err := json.NewDecoder(strings.NewReader(printed)).Decode(&first); err != nil {
		t.Fatal(err)
	}
	return first.Undo
}

func undoLeavesWhatRelease1HasChanged(t *testing.T, old, current shell) {
	for _, id := range []string{"kept", "retried", "cancelled again"} {
		old.run("enqueue", "--id", id)
	}
	token := undoToken(t, current.run("cancel", "--all", "--json"))
	old.run("retry", "retried")
	old.run("cancel", "retried")
	old.run("cancel", "cancelled again") // which release 1 does not record, as the manual says
	current.run("undo", token)
	old.run("consume", "--print", "--count", "2")
	wantListed(old, map[string]delayqueue.State{
		"kept": delayqueue.StateDone, "retried": delayqueue.StateCancelled, "cancelled again": delayqueue.StateDone,
	})
}
