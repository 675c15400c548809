package compat_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/httpapi"
	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/promised"
)

const recordedOpenAPI = "testdata/openapi.json"

func TestTheHTTPAPIIsAsPromised(t *testing.T) {
	t.Parallel()
	present := openAPI(t)
	if string(read(t, recordedOpenAPI)) == present {
		return
	}
	if !*promised.Recording {
		t.Error("the HTTP API has changed; to promise that for good, run this package's tests with -record")
	}
	if report := breaks(t, recordedOpenAPI, present); report != "" {
		t.Errorf("this breaks clients:\n%s", report)
	}
	if t.Failed() {
		return
	}
	check(t, os.WriteFile(recordedOpenAPI, []byte(present), 0o644))
}

func TestABreakOfTheHTTPAPIIsFound(t *testing.T) {
	t.Parallel()
	recorded := string(read(t, recordedOpenAPI))
	for old, breaking := range map[string]bool{`/stats"`: true, `"scheduled_for"`: true, `"title": "delayq"`: false} {
		changed := strings.ReplaceAll(recorded, old, old[:len(old)-1]+`2"`)
		if report := breaks(t, recordedOpenAPI, changed); changed == recorded || (report != "") != breaking {
			t.Errorf("changing %s gave %q", old, report)
		}
	}
}

func openAPI(t *testing.T) string {
	store := memory.New()
	defer store.Close()
	api, err := httpapi.New(store, httpapi.Options{})
	check(t, err)
	defer api.Close()
	response := httptest.NewRecorder()
	api.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	var indented bytes.Buffer
	check(t, json.Indent(&indented, response.Body.Bytes(), "", " "))
	return indented.String()
}

// breaks returns oasdiff's report if a document would break a client of the one in a file.
func breaks(t *testing.T, recorded, document string) string {
	file := filepath.Join(t.TempDir(), "openapi.json")
	check(t, os.WriteFile(file, []byte(document), 0o600))
	cmd := exec.Command(program.Find(t, "oasdiff"), "breaking", "--fail-on", "WARN",
		"--severity-levels", "testdata/severity.txt", recorded, file)
	out, err := cmd.CombinedOutput()
	if err == nil {
		return ""
	}
	if cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("oasdiff: %v\n%s", err, out)
	}
	return string(out)
}
