package program

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Release1 is the commit that the first release was built from.
const Release1 = "b8e9105"

// ErrNoHistory means that a past release is out of reach.
var ErrNoHistory = errors.New("this copy has no git history with that release; use a full clone")

// Extract writes the files of a commit into a folder: all of them, or those under some paths.
// The working folder must be in the repository.
func Extract(ctx context.Context, commit, dir string, paths ...string) error {
	if exec.CommandContext(ctx, "git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		return fmt.Errorf("read commit %s: %w", commit, ErrNoHistory)
	}
	top, err := exec.CommandContext(ctx, "git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return fmt.Errorf("find the repository: %w", err)
	}
	export := exec.CommandContext(ctx, "git", append([]string{"archive", "--format=zip", commit}, paths...)...)
	export.Dir, export.Stderr = strings.TrimSpace(string(top)), os.Stderr
	archive, err := export.Output()
	if err != nil {
		return fmt.Errorf("read commit %s: %w", commit, err)
	}
	sources, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, sources)
}

// Sources is [Extract] into a temporary folder, which it returns. It skips the test if there is no history.
func Sources(t testing.TB, commit string, paths ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := Extract(t.Context(), commit, dir, paths...); errors.Is(err, ErrNoHistory) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return dir
}

// BuildPast builds a program of a past release, whose sources are in dir, into that folder. A race
// in that release could not be mended, so it is built without the race detector.
func BuildPast(ctx context.Context, dir, pkg string) error {
	build := exec.CommandContext(ctx, "go", "build", "-C", dir, "-race=false", "-buildvcs=false", "-ldflags=-s -w", pkg)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s of a past release: %w\n%s", pkg, err, out)
	}
	return nil
}
