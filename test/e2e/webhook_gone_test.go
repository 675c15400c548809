//go:build unix

package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

func TestConsumeStopsAtA410AndANewURLGetsTheTasks(t *testing.T) {
	t.Parallel()
	var refused atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/new" {
			refused.Add(1)
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer hook.Close()
	sh := newShell(t)
	sh.env = []string{"DELAYQ_WEBHOOK_SECRET=whsec_" + strings.Repeat("abcd", 8)}
	ids := []string{"a", "b"}
	for _, id := range ids {
		sh.run("enqueue", "--id", id, "--attempts", "1")
	}

	old := strings.Replace(hook.URL, "//", "//me:private@", 1) + "/private?key=private"
	log := sh.start("consume", "--webhook", old, "--concurrency", "1").exits(1)
	if !strings.Contains(log, "410 Gone") || !strings.Contains(log, "new URL") || strings.Contains(log, "private") || refused.Load() != 1 {
		t.Errorf("after %d requests it said:\n%s", refused.Load(), log)
	}
	for _, id := range ids {
		if task := sh.task(id); task.State != delayqueue.StateScheduled && task.State != delayqueue.StateReady || task.Attempt != 0 {
			t.Errorf("got %+v, want it waiting with no attempt used", task)
		}
	}
	sh.run("consume", "--webhook", hook.URL+"/new", "--count", "2")
}
