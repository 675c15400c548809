//go:build unix

package e2e_test

import (
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

const secondToken = "fedcba9876543210fedc"

// reload replaces a file and sends SIGHUP. It returns the line of the log that has a text.
func (r replica) reload(path, content, logged string) string {
	r.t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.signal(syscall.SIGHUP)
	return r.stderr.await(logged)
}

// follow opens a stream of events, and returns a function that waits for the rest of it.
func (r replica) follow() (rest func() string) {
	r.t.Helper()
	request, _ := http.NewRequest(http.MethodGet, r.url+"/v1/queues/default/events", nil)
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return func() string {
		text, _ := io.ReadAll(response.Body) // the caller sees that it is cut short
		return string(text)
	}
}

func TestServeReloadsAndLogsWhoDidWhat(t *testing.T) {
	t.Parallel()
	oldConfig, identity := mutualTLS(t)
	tokens := tokenFile(t)
	first := newShell(t).replica("--token-file", tokens, "--tls-cert", identity, "--tls-key", identity, "--access-log")
	first.client.Transport, first.token = &http.Transport{TLSClientConfig: oldConfig, ForceAttemptHTTP2: true}, token
	second := first
	second.token = secondToken
	stream := first.follow()

	for content, cause := range map[string]string{"": "there is no token", secondToken + " can=write": "line 1: a right is unknown"} {
		if line := first.reload(tokens, content, "the old ones stay"); !strings.Contains(line, cause) || strings.Contains(line, secondToken) {
			t.Errorf("it logged %s", line)
		}
		first.stderr.await("reloaded the certificate")
		first.wantPage("/v1/queues", 200, "[]")
	}

	first.reload(tokens, secondToken+" name=billing queues=default", "reloaded the certificate")
	if rest := stream(); !strings.Contains(rest, "the token has been revoked") {
		t.Errorf("the stream ended with %q", rest)
	}
	first.wantPage("/v1/queues", 401, "Bearer")
	second.wantPage("/metrics", 403, "all queues")
	second.stderr.await("route=/metrics status=403 code=forbidden")
	second.post("/pause", "")
	second.stderr.await("msg=audit token_name=billing operation=pause queue=default outcome=ok")

	newConfig, renewed := mutualTLS(t)
	pair, err := os.ReadFile(renewed)
	if err != nil {
		t.Fatal(err)
	}
	first.reload(identity, "half written", "the old one stays")
	first.client.CloseIdleConnections()
	first.wantPage("/healthz", 200, "ok")
	first.reload(identity, string(pair), "reloaded the certificate")
	first.client.Transport = &http.Transport{TLSClientConfig: newConfig}
	first.reload(tokens, token, "reloaded the tokens")
	first.wantPage("/metrics", 200, `delayq_http_requests_total{method="GET",route="/v1/queues/{queue}/events",status="200"} 1`)
	_, metrics := first.call(http.MethodGet, "/metrics", "")
	timed := func(labels string) bool {
		return strings.Contains(string(metrics), "delayq_http_request_duration_seconds_count{"+labels+"}")
	}
	if !timed(`method="POST",route="/v1/queues/{queue}/pause"`) || timed(`method="GET",route="/v1/queues/{queue}/events"`) {
		t.Errorf("want the pause timed, and not the stream:\n%s", metrics)
	}
	first.signal(syscall.SIGTERM)
	first.exits(0)
}

func TestAConsumerReloadsOnlyIfItHasFiles(t *testing.T) {
	t.Parallel()
	sh, tokens := newShell(t), tokenFile(t)
	p := sh.start("consume", "--print", "--listen", "127.0.0.1:0", "--token-file", tokens)
	_, url, _ := strings.Cut(p.stderr.await("url="), "url=")
	consumer := replica{process: p, url: url, client: http.DefaultClient, token: secondToken}
	consumer.wantPage("/metrics", 401, "Bearer")
	consumer.reload(tokens, secondToken+" can=read", "reloaded the tokens")
	consumer.wantPage("/metrics", 200, "delayq_store_up 1")

	if signal.Ignored(syscall.SIGHUP) { // as under nohup, and a child inherits that
		return
	}
	plain := sh.start("consume", "--print", "--listen", "127.0.0.1:0")
	plain.stderr.await("url=")
	plain.signal(syscall.SIGHUP)
	plain.exits(killed)
}
