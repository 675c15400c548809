//go:build unix

package e2e_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestExportAndImportMoveAQueueToRedisAndBack(t *testing.T) {
	t.Parallel()
	first, redis, last := newShell(t), shell{t: t, store: server.DurableRedis(t).URL()}, newShell(t)
	first.run("enqueue", "--id", "later", "--in", "1h", "--kind", "close", "payload")
	first.run("schedule", "put", "nightly", "0 2 * * *", "--zone", "Europe/Berlin")
	move := func(from, to shell) {
		file := filepath.Join(t.TempDir(), "export")
		if err := os.WriteFile(file, []byte(from.run("export")), 0o600); err != nil {
			t.Fatal(err)
		}
		to.run("import", file)
	}
	move(first, redis)
	move(redis, last)
	if was, is := first.task("later"), last.task("later"); !is.Due.Equal(was.Due) || is.Kind != "close" || string(is.Payload) != "payload" {
		t.Errorf("%+v became %+v", was, is)
	}
	if out := last.run("schedule", "get", "nightly"); !strings.Contains(out, "Europe/Berlin") {
		t.Errorf("the schedule is %s", out)
	}
}

func TestServeOnRedis(t *testing.T) {
	t.Parallel()
	sh := shell{t: t, store: server.DurableRedis(t).URL()}
	r := sh.replica()
	for _, call := range [][3]string{{"/tasks", `{"id":"a"}`, `"a"`}, {"/receive", `{"wait":"1m"}`, "receipt"}} {
		if status, body := r.post(call[0], call[1]); status >= 300 || !strings.Contains(string(body), call[2]) {
			t.Fatalf("%s gave %d %s", call[0], status, body)
		}
	}
	// That start is among the revisions that a new store skips.
	response, err := http.Get(r.url + "/v1/queues/default/events?back=500&no_follow=true")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if events, _ := io.ReadAll(response.Body); !strings.Contains(string(events), string(delayqueue.EventStarted)) {
		t.Errorf("the events are %s", events)
	}
}

func TestRedisOverMutualTLS(t *testing.T) {
	t.Parallel()
	_, file := mutualTLS(t)
	pem, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s := server.SecureRedis(t, string(pem))
	sh := shell{t: t, store: "rediss://" + s.Addr, env: []string{"DELAYQ_REDIS_CACERT=" + file, "REDISCLI_AUTH=" + s.Password}}
	if log := sh.start("stats").exits(1); !strings.Contains(log, "certificate") {
		t.Errorf("with no certificate the log is %q", log)
	}
	sh.env = append(sh.env, "DELAYQ_REDIS_CERT="+file, "DELAYQ_REDIS_KEY="+file)
	sh.run("doctor")
}

func TestARedisThatCouldLoseTasksIsRefused(t *testing.T) {
	t.Parallel()
	s := server.Redis(t)
	sh := shell{t: t, store: s.URL()}
	for _, command := range []string{"enqueue", "doctor"} {
		if said := sh.start(command).exits(2); !strings.Contains(said, "appendonly yes") || strings.Contains(said, s.Password) {
			t.Errorf("%s said %q, want the setting and no password", command, said)
		}
	}
	sh.run("enqueue", "--store", s.URL()+"?persistence=optional")
}
