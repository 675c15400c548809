//go:build unix

package e2e_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// Each replica exits after one task, so every tick falls to a new leader.
func TestThreeReplicasYieldOneTaskATick(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	var puts, consumers []*process
	for range 3 {
		puts = append(puts, sh.start("schedule", "put", "report", "* * * * * *", "--missed", "each"))
		consumers = append(consumers, sh.start("consume", "--print", "--count", "1"))
	}
	var ticks []time.Time
	for i, consumer := range consumers {
		puts[i].exits(0)
		var task delayqueue.Task
		if err := json.Unmarshal([]byte(consumer.stdout.rest()), &task); err != nil {
			t.Fatal(err)
		}
		consumer.exits(0)
		if want := "report@" + task.ScheduledFor.UTC().Format(time.RFC3339); task.ID != want {
			t.Errorf("got the ID %s, want %s", task.ID, want)
		}
		ticks = append(ticks, task.ScheduledFor)
	}

	slices.SortFunc(ticks, time.Time.Compare)
	if ticks[1].Sub(ticks[0]) != time.Second || ticks[2].Sub(ticks[1]) != time.Second {
		t.Errorf("ran the ticks %v, want three in a row", ticks)
	}
	if list := sh.run("schedule", "list", "--json"); strings.Count(list, "\n") != 1 {
		t.Errorf("want one schedule, got:\n%s", list)
	}
}

// No variable hides the system's zone files from Go, so a transcript cannot show this.
func TestBinaryCarriesZoneData(t *testing.T) {
	t.Parallel()
	dependOnSources()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", repository+"/cmd/delayq").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(strings.Fields(string(out)), "time/tzdata") {
		t.Error("delayq does not link time/tzdata")
	}
}
