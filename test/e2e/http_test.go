//go:build unix

package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/internal/testing/program"
)

const token = "0123456789abcdef0123"

// replica is a running serve, or what stands for one.
type replica struct {
	*process
	url, token string
	client     *http.Client
}

func (s shell) replica(args ...string) replica {
	s.t.Helper()
	p := s.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 2 * patience}
	return replica{process: p, url: strings.Fields(p.stdout.await("Dashboard:"))[1], client: client}
}

// call returns a response's status and body. The status is zero if none came.
func (r replica) call(method, path, body string) (int, []byte) {
	request, _ := http.NewRequest(method, r.url+path, strings.NewReader(body))
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, []byte(err.Error())
	}
	return response.StatusCode, answer
}

func (r replica) post(path, body string) (int, []byte) {
	return r.call(http.MethodPost, "/v1/queues/default"+path, body)
}

func (r replica) wantPage(path string, status int, text string) {
	r.t.Helper()
	if got, body := r.call(http.MethodGet, path, ""); got != status || !bytes.Contains(body, []byte(text)) {
		r.t.Errorf("%s: got %d %.300s, want %d with %q", path, got, body, status, text)
	}
}

type received struct {
	ID, Receipt string
	Due         time.Time
}

func (r replica) receive(options string) []received {
	var answer struct{ Tasks []received }
	_, body := r.post("/receive", options)
	_ = json.Unmarshal(body, &answer) // a failure has no tasks
	return answer.Tasks
}

func tokenFile(t testing.TB, settings ...string) string {
	path := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(path, []byte(token+" "+strings.Join(settings, " ")+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKillingOneOfTwoReplicasLosesNothing(t *testing.T) {
	t.Parallel()
	const tasks, callers = 300, 4
	sh := newShell(t)
	replicas := []replica{sh.replica(), sh.replica()}
	replicas[0].receive("") // so that the one to be killed leads

	var (
		work    sync.WaitGroup
		turn    atomic.Int64
		handled sync.Map
		count   atomic.Int64
	)
	next := func() replica { return replicas[turn.Add(1)%2] }
	deadline := time.Now().Add(2 * patience)
	// insist stands for a load balancer and a client that tries again.
	insist := func(path, body string) {
		for status := 0; (status == 0 || status >= 500) && time.Now().Before(deadline); {
			status, _ = next().post(path, body)
		}
	}
	for caller := range callers {
		work.Go(func() {
			for i := caller; i < tasks; i += callers {
				insist("/tasks", fmt.Sprintf(`{"id":"%d","delay":"%dms","if_exists":"refuse_any"}`, i, i%50))
			}
		})
		work.Go(func() {
			for done := false; !done && time.Now().Before(deadline); {
				for _, task := range next().receive(`{"max":3,"wait":"200ms","visibility":"3s"}`) {
					if _, again := handled.Swap(task.ID, true); !again && count.Add(1) == tasks/4 {
						_ = replicas[0].cmd.Process.Kill()
					}
					insist("/ack", `{"receipt":"`+task.Receipt+`"}`)
				}
				_, stats := replicas[1].call(http.MethodGet, "/v1/queues/default/stats", "")
				done = bytes.Contains(stats, fmt.Appendf(nil, `"done":%d,`, tasks))
			}
		})
	}
	work.Wait()
	replicas[0].exits(killed)
	replicas[1].wantPage("/v1/queues/default/stats", 200, fmt.Sprintf(`"scheduled":0,"ready":0,"running":0,"done":%d,`, tasks))
	if count.Load() != tasks {
		t.Errorf("%d tasks were handled, want %d", count.Load(), tasks)
	}
}

func TestServeWithTokensAndTLS(t *testing.T) {
	t.Parallel()
	config, identity := mutualTLS(t)
	r := newShell(t).replica("--token-file", tokenFile(t), "--tls-cert", identity, "--tls-key", identity)
	r.client.Transport = &http.Transport{TLSClientConfig: config}
	for path, text := range map[string]string{"/": "<title>delayq", "/healthz": "ok", "/readyz": "ok"} {
		r.wantPage(path, 200, text)
	}
	protected := map[string]string{"/metrics": "delayq_store_up 1", "/v1/queues": "[]", "/v1/access": `"read_only":false`, "/openapi.json": "/receive"}
	for path := range protected {
		r.wantPage(path, 401, "Bearer")
	}
	r.token = token
	for path, text := range protected {
		r.wantPage(path, 200, text)
	}
	r.signal(syscall.SIGTERM)
	if log := r.exits(0); strings.Contains(log, token) {
		t.Errorf("the log has the token: %s", log)
	}
}

func TestServeOutlastsItsStore(t *testing.T) {
	t.Parallel()
	store, sh := serve(t, t.TempDir())
	r := sh.replica()
	r.wantPage("/readyz", 200, "ok")
	store.signal(syscall.SIGKILL)
	store.exits(killed)
	r.wantPage("/readyz", 503, "store")
	r.wantPage("/healthz", 200, "ok")
	r.wantPage("/v1/queues/default/tasks/a", 503, `"code":"unavailable"`)
}

func TestConsumePostsWebhooksAndAStandbyIsReady(t *testing.T) {
	t.Parallel()
	signatures := make(chan string, 2)
	var calls atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signatures <- r.Header.Get("Webhook-Signature"); calls.Add(1) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer hook.Close()
	sh := newShell(t)
	sh.env = []string{"DELAYQ_WEBHOOK_SECRET=whsec_" + strings.Repeat("abcd", 8)}
	var consumers []replica
	for _, status := range []string{"leader", "standby"} {
		p := sh.start("consume", "--webhook", hook.URL, "--listen", "127.0.0.1:0", "--backoff", "1h")
		_, url, _ := strings.Cut(p.stderr.await("url="), "url=")
		consumers = append(consumers, replica{process: p, url: url, client: http.DefaultClient})
		p.stderr.await(status)
	}
	watcher := sh.start("watch", "--from-revision", "1")
	sh.run("enqueue", "--id", "a")
	watcher.stdout.await("done")
	if signature := <-signatures; !strings.HasPrefix(signature, "v1,") {
		t.Errorf("the signature is %q", signature)
	}
	consumers[0].wantPage("/metrics", 200, `delayq_attempts_total{outcome="failed",queue="default"} 1`)
	consumers[1].wantPage("/readyz", 200, "ok")
}

func TestThePythonExample(t *testing.T) {
	t.Parallel()
	python := program.Find(t, "python3")
	sh := newShell(t)
	sh.env = []string{"DELAYQ_URL=" + sh.replica("--token-file", tokenFile(t)).url, "DELAYQ_API_TOKEN=" + token, "HOME=" + os.Getenv("HOME")}
	script := func(name string) *process {
		return sh.startProgram(python, "-B", filepath.Join(repository, "examples/python", name))
	}
	sh.run("enqueue", "-q", "orders", "--id", "bad", "--attempts", "1", "not JSON")
	script("producer.py").exits(0)
	watcher, worker := sh.start("watch", "-q", "orders", "--from-revision", "1", "--type", "done"), script("worker.py")
	watcher.stdout.await("close-3")
	worker.signal(os.Interrupt)
	if out := worker.stdout.rest(); out != "closed order 1\nclosed order 3\n" {
		t.Errorf("the worker printed %q", out)
	}
	if out := sh.run("get", "-q", "orders", "bad"); !strings.Contains(out, "JSONDecodeError") {
		t.Errorf("the bad task is:\n%s", out)
	}
}

func TestServeRefusesANewerStore(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	if _, err := server.Client().Put(t.Context(), "/delayq/v2/q/orders/paused", ""); err != nil {
		t.Fatal(err)
	}
	if log := (shell{t: t, store: server.URL()}).start("serve", "--listen", "127.0.0.1:0").exits(1); !strings.Contains(log, "format v2") {
		t.Errorf("it said: %s", log)
	}
}
