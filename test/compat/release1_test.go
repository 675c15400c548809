package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/promised"
)

// The other tests hold the code to the records. This one finds a record that was edited to hide a break.
func TestTheRecordsHaveOnlyGrownSinceRelease1(t *testing.T) {
	t.Parallel()
	const api, commands, routes = "test/compat/testdata/api.txt", "cmd/delayq/testdata/commands.txt", "test/compat/" + recordedOpenAPI
	then := program.Sources(t, program.Release1, api, commands, routes)
	for _, record := range []string{api, commands} {
		promised.Kept(t, filepath.Join(then, record), promised.Lines(t, filepath.Join(repository, record)))
	}
	if report := breaks(t, filepath.Join(then, routes), string(read(t, recordedOpenAPI))); report != "" {
		t.Errorf("this breaks clients of release 1:\n%s", report)
	}
}

// The programs under examples and the Example functions go into a module that uses this code.
func TestTheExamplesOfRelease1PassUnchanged(t *testing.T) {
	t.Parallel()
	program.DependOnSources(repository)
	dir := program.Sources(t, program.Release1, "examples", "*/example*_test.go")
	product, err := filepath.Abs(repository)
	check(t, err)
	for _, name := range []string{"go.mod", "go.sum"} { // the module of the tests requires all that they import
		check(t, os.WriteFile(filepath.Join(dir, name), read(t, filepath.Join(repository, "test", name)), 0o600))
	}
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	run("mod", "edit", "-module", "example.com/release1", "-replace", "github.com/delayq/delayq="+product)
	// Four programs, and five packages with Example functions.
	if out := run("test", "-race=false", "-vet=off", "-ldflags=-s -w", "./..."); strings.Count(out, "ok  \t") != 9 {
		t.Errorf("want the tests of nine packages, got:\n%s", out)
	}
}
