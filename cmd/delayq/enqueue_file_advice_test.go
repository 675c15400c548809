package main

import (
	"encoding/csv"
	"os/exec"
	"strings"
	"testing"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/internal/testing/program"
)

func TestASuggestedColumnSurvivesAShell(t *testing.T) {
	shell := program.Find(t, "sh")
	for _, name := range []string{"When", "Send At", `it's "due"`, "$(echo x) `echo y` $HOME; *", `a\'b\`, "Send\nAt\x1b[0m\u200e", "发送时间", "a=b"} {
		flag := output.Escape(columnFlag("due", name))
		words, err := exec.CommandContext(t.Context(), shell, "-c", `printf '%s\n' `+flag).Output()
		column, ok := strings.CutPrefix(strings.TrimSuffix(string(words), "\n"), "--column\ndue=")
		if err != nil || !ok || strings.Contains(column, "\n") {
			t.Fatalf("the shell reads %s as %q, %v", flag, words, err)
		}
		var table strings.Builder
		if err := csv.NewWriter(&table).WriteAll([][]string{{"A", "B", name}, {"1", "2", "2001-01-01T00:00Z"}}); err != nil {
			t.Fatal(err)
		}
		file, err := taskfile.Open(t.Context(), strings.NewReader(table.String()), taskfile.Options{Columns: map[string]string{"due": column}})
		if err != nil {
			t.Fatalf("%s: %v", flag, err)
		}
		if file.Warnings().PastDue.Count != 1 {
			t.Errorf("%s did not give the task its time", flag)
		}
		_ = file.Close()
	}
}
