//go:build unix

package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
)

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %s in:\n%s", pattern, text)
	}
}

func TestACheckpointIsShownAndExported(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	server := sh.replica()
	answer := func(path, receipt, fields string) {
		t.Helper()
		if status, body := server.post(path, `{"receipt":"`+receipt+`",`+fields+"}"); status != http.StatusOK && status != http.StatusNoContent {
			t.Fatalf("%s: got %d %s", path, status, body)
		}
	}
	start := func(id, checkpoint string) (receipt string) {
		t.Helper()
		sh.run("enqueue", "--id", id)
		tasks := server.receive(`{"wait":"1m","visibility":"10m"}`)
		if len(tasks) != 1 {
			t.Fatalf("received %v, want %s", tasks, id)
		}
		answer("/extend", tasks[0].Receipt, `"visibility":"10m",`+checkpoint)
		return tasks[0].Receipt
	}
	answer("/nack", start("waiting", `"checkpoint_base64":"/wBB"`), `"delay":"1h"`)
	receipt := start("running", `"checkpoint":"row 7"`)
	wantMatch(t, sh.run("get", "running"), `(?m)^Checkpoint: +"?row 7"?$`)

	folder := t.TempDir()
	export, list := filepath.Join(folder, "export.jsonl"), filepath.Join(folder, "list.jsonl")
	sh.run("export", export)
	sh.run("import", "-q", "imported", export)
	wantMatch(t, sh.run("get", "-q", "imported", "waiting", "--json"), `"checkpoint_base64":"/wBB"`)
	wantMatch(t, sh.run("consume", "-q", "imported", "--print", "--count", "1"), `"id":"running".*"checkpoint":"row 7"`)

	// A list loads as new tasks, which start from nothing.
	if err := os.WriteFile(list, []byte(sh.run("list", "--json")), 0o600); err != nil {
		t.Fatal(err)
	}
	wantMatch(t, sh.run("enqueue", "-q", "loaded", "--file", list), `^Stored 2 of 2 tasks`)
	if out := sh.run("list", "-q", "loaded", "--json"); strings.Contains(out, "checkpoint") {
		t.Errorf("a new task has a checkpoint:\n%s", out)
	}

	answer("/ack", receipt, `"result":"9 rows"`)
	out := sh.run("get", "running")
	wantMatch(t, out, `(?m)^Result: +"?9 rows"?$`)
	if strings.Contains(out, "Checkpoint:") {
		t.Errorf("a task that is done has a checkpoint:\n%s", out)
	}
}

// pythonCalls prints what the example's client gets from its calls for long tasks.
const pythonCalls = `
import threading
from delayq import Problem, Queue

q = Queue("exports")
q.enqueue(id="a/..")
[task] = q.receive(wait="1m")
for checkpoint in ({"row": 7}, None, b"\xff", ""):
    q.extend(task, checkpoint, visibility="5m")
    q.call("POST", "/nack", {"receipt": task["receipt"], "delay": "1ms", "snooze": True})
    [task] = q.receive(wait="1m")
    print(task.get("checkpoint"), task.get("checkpoint_base64"))

try:
    q.wait("a/..", timeout=0.05)
except TimeoutError as error:
    print(error)
threading.Thread(target=q.ack, args=(task, {"rows": 9})).start()
print(q.wait("a/..")["result"])
try:
    q.wait("unknown")
except Problem as problem:
    print(problem.code)
`

func TestThePythonClientHasResultsAndCheckpoints(t *testing.T) {
	t.Parallel()
	python := program.Find(t, "python3")
	sh := newShell(t)
	sh.env = []string{"DELAYQ_URL=" + sh.replica().url, "PYTHONPATH=" + filepath.Join(repository, "examples/python"), "HOME=" + os.Getenv("HOME")}
	script := sh.startProgram(python, "-B", "-c", pythonCalls)
	got := script.stdout.rest()
	script.exits(0)
	const want = `{"row": 7} None
{"row": 7} None
None /w==
None None
a/.. is still running
{"rows": 9}
not_found
`
	if got != want {
		t.Errorf("it printed:\n%s\nwant:\n%s", got, want)
	}
}
