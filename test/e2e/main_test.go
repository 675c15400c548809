// Package e2e_test drives the built delayq binary against real etcd servers.
package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const repository = "../.."

// binDir holds the binary.
var binDir string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if binDir, err = os.MkdirTemp("", "delayq-e2e"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binDir, repository+"/cmd/delayq")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build delayq: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// dependOnSources lists the product's folders. Go reuses a test's result unless
// something that the test opened has changed, and cannot see the build above.
var dependOnSources = sync.OnceFunc(func() {
	for _, dir := range []string{"backend", "cmd", "delayqueue", "examples"} {
		_ = filepath.WalkDir(filepath.Join(repository, dir), func(string, fs.DirEntry, error) error { return nil })
	}
})
