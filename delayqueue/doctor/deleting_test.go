package doctor_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/doctor"
)

func TestAnInterruptedDeleteIsTheQueuesOnlyFinding(t *testing.T) {
	store := memory.New()
	defer store.Close()
	_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{
		backend.Put("/delayq/v1/q/orders/deleting", nil, 0), backend.Put("/delayq/v1/q/orders/due/0000000000000000001/a", nil, 0),
	}})
	if err != nil {
		t.Fatal(err)
	}
	findings := slices.DeleteFunc(doctor.Check(t.Context(), store, doctor.Options{}), func(f doctor.Finding) bool { return f.Queue == "" })
	if len(findings) != 1 || findings[0].Level != doctor.LevelFailure || !strings.Contains(findings[0].Remedy, "queue delete -q orders") {
		t.Errorf("got %+v, want one failure that says to delete the queue again", findings)
	}
}
