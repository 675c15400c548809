//go:build unix

package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAServerThatIsSetUpByVariablesIsBackedUpAndRestored(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := shell{t: t, env: []string{
		"DELAYQ_DATA_DIR=" + filepath.Join(dir, "data"), "DELAYQ_LISTEN=127.0.0.1:0", "DELAYQ_ETCD_LISTEN=127.0.0.1:0", "DELAYQ_LOG_FORMAT=json",
	}}.start("serve")
	var ready struct{ Msg, URL, Store string }
	if line := server.stderr.await("\n"); json.Unmarshal([]byte(line), &ready) != nil || ready.Msg != "ready" {
		t.Fatalf("the log starts with %q", line)
	}
	if metrics := download(t, ready.URL+"/metrics"); !strings.Contains(string(metrics), "\ndelayq_build_info{commit=") {
		t.Errorf("the build is missing from:\n%s", metrics)
	}
	sh := shell{t: t, store: ready.Store}
	sh.run("enqueue", "hello")

	// The command replaces a file that others could read.
	fromCommand, fromHTTP := filepath.Join(dir, "command.backup"), filepath.Join(dir, "http.backup")
	for _, path := range []string{fromCommand, fromHTTP} {
		if err := os.WriteFile(path, download(t, ready.URL+"/v1/backup"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	sh.run("backup", fromCommand)
	if info, err := os.Stat(fromCommand); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want a private file", info, err)
	}
	server.signal(syscall.SIGTERM)
	if log := server.exits(0); strings.Count(log, "\n") != 2 || strings.Count(log, `"msg":"audit","operation":"getBackup","outcome":"ok"`) != 2 {
		t.Errorf("want only an audit line for each download, and the server logged:\n%s", log)
	}

	for _, path := range []string{fromCommand, fromHTTP} {
		sh.run("restore", path, "--data-dir", path+".data")
		_, restored := serve(t, path+".data")
		if out := restored.run("consume", "--print", "--count", "1"); !strings.Contains(out, `"payload":"hello"`) {
			t.Errorf("after a restore of %s, consume printed %q", filepath.Base(path), out)
		}
	}
}

func download(t *testing.T, url string) []byte {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v", url, response.Status, err)
	}
	return body
}
