//go:build unix

package e2e_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// release1Commit is what the first release was built from.
const release1Commit = "b8e9105"

// buildRelease builds the command of an earlier commit, and returns its path.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	if err := exec.CommandContext(t.Context(), "git", "cat-file", "-e", commit+"^{commit}").Run(); err != nil {
		t.Skipf("this copy has no git history with commit %s, so that release cannot be built; use a full clone", commit)
	}
	export := exec.CommandContext(t.Context(), "git", "-C", repository, "archive", "--format=zip", commit)
	export.Stderr = t.Output()
	archive, err := export.Output()
	if err != nil {
		t.Fatal(err)
	}
	sources, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, sources); err != nil {
		t.Fatal(err)
	}
	// A race in a past release could not be mended, so it is built without the detector.
	build := exec.CommandContext(t.Context(), "go", "build", "-C", dir, "-race=false", "-buildvcs=false", "-ldflags=-s -w", "./cmd/delayq")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build commit %s: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "delayq")
}
