// Package e2e_test drives the built delayq binary against real etcd servers.
package e2e_test

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/delayq/delayq/internal/testing/program"
)

const repository = "../.."

// binDir holds the binary.
var binDir string

func TestMain(m *testing.M) {
	program.RunTogether(4)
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
	if err := program.BuildCommand(repository, binDir); err != nil {
		return err
	}
	m.Run()
	return nil
}

var dependOnSources = sync.OnceFunc(func() { program.DependOnSources(repository) })
