package taskfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/delayqueue/when"
)

// Each line of the test's data has a file's text, and the tasks that release 1 read from it, with their
// lines. Do not rewrite it with the present code.
func TestWhatRelease1ReadStillReadsTheSame(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/release1.jsonl")
	berlin, zoneErr := when.Zone("Europe/Berlin")
	if err := errors.Join(err, zoneErr); err != nil || len(data) == 0 {
		t.Fatalf("got %d bytes, %v", len(data), err)
	}
	for line := range bytes.Lines(data) {
		var want struct {
			Text  string
			Tasks []string
		}
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		for _, order := range []when.DateOrder{"", when.DayFirst, when.MonthFirst} {
			var got []string
			for entry, err := range open(t, want.Text, taskfile.Options{Zone: berlin, DateOrder: order}).Entries() {
				task, encodeErr := json.Marshal(entry)
				if err := errors.Join(err, encodeErr); err != nil {
					t.Fatal(err)
				}
				got = append(got, fmt.Sprintf("%d: %s", entry.Line, task))
			}
			if !slices.Equal(got, want.Tasks) {
				t.Errorf("%q in the order %q reads as\n%q, want\n%q", want.Text, order, got, want.Tasks)
			}
		}
	}
}
