//go:build unix

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
)

// pythonSlowWork gives the example's worker tasks that last until something has happened to them.
const pythonSlowWork = `
import queue, sys, threading
import worker

sys.stderr = sys.stdout
worker.EXTEND_EVERY = 0.02
orders, call, deadlines, failures = worker.orders, worker.orders.call, queue.Queue(), []

def observed_call(method, path, *args, **options):
    if path == "/extend" and failures:
        raise failures.pop()
    answer = call(method, path, *args, **options)
    if path == "/extend":
        deadlines.put(answer["deadline"])
    return answer

def run(task_id, work):
    orders.enqueue(id=task_id)
    [task] = orders.receive(wait="1m", visibility="1m")
    worker.close_order = work
    worker.run(task)
    print(task_id, call("GET", "/tasks/" + task_id)["state"], "threads:", threading.active_count())

def outlast_a_failure(task, lost):
    failures.append(ConnectionError())
    seen = {task["deadline"]}
    while len(seen) < 3:
        seen.add(deadlines.get())

def be_cancelled(task, lost):
    call("DELETE", "/tasks/" + task["id"] + "?force=true")
    lost.wait()

def be_cut_off(task, lost):
    lost.wait()

orders.call = observed_call
run("slow", outlast_a_failure)
run("unwanted", be_cancelled)
worker.VISIBILITY = 0.1
failures += [ConnectionError()] * 100
run("offline", be_cut_off)
`

func TestThePythonWorkerExtendsItsTaskAndNoticesItsLoss(t *testing.T) {
	t.Parallel()
	python := program.Find(t, "python3")
	sh := newShell(t)
	sh.env = []string{"DELAYQ_URL=" + sh.replica().url, "PYTHONPATH=" + filepath.Join(repository, "examples/python"), "HOME=" + os.Getenv("HOME")}
	script := sh.startProgram(python, "-B", "-c", pythonSlowWork)
	const want = `slow done threads: 1
lost task 'unwanted'
unwanted cancelled threads: 1
lost task 'offline'
offline running threads: 1
`
	if got := script.stdout.rest(); got != want {
		t.Errorf("it printed:\n%s\nwant:\n%s", got, want)
	}
	script.exits(0)
}
