//go:build unix

package main

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/test/fault/internal/cluster"
)

const release1Fault = "release-1"

//go:embed testdata/release1_store.go
var release1Store []byte

// buildRelease1 builds this program as release 1 had it, to act as a consumer, and returns its
// path. It changes only that program, and nothing of the library.
func buildRelease1(ctx context.Context, dir string) (string, error) {
	dir = filepath.Join(dir, "release1")
	if err := program.Extract(ctx, program.Release1, dir); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "test/fault/store.go"), release1Store, 0o600); err != nil {
		return "", err
	}
	for _, edit := range []struct{ file, old, replacement string }{
		{"test/fault/actor.go", "Store: store,", "Store: loggedStore{store, journal},"},
		// It would overwrite a schedule of the set.
		{"test/fault/internal/workload/consume.go", "chores.Go(func() { register(ctx, q) })", ""},
	} {
		if err := replaceInFile(filepath.Join(dir, edit.file), edit.old, edit.replacement); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "fault"), program.BuildPast(ctx, dir, "./test/fault")
}

func replaceInFile(path, old, replacement string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(string(text), old)
	if !found {
		return fmt.Errorf("%s does not contain %q", path, old)
	}
	return os.WriteFile(path, []byte(before+replacement+after), 0o600)
}

// downgrade replaces the last consumer by one of release 1, and restarts the others, which makes
// it the leader. It stays through the next faults, until one of them replaces it.
func (w *world) downgrade(ctx context.Context, _ *rand.Rand) error {
	if err := w.last(consumer).restart(ctx, variant{program: w.release1}); err != nil {
		return err
	}
	if err := restartEach(ctx, w.seats[consumer][:consumers-1]); err != nil {
		return err
	}
	cluster.Sleep(ctx, 2*time.Second)
	return nil
}

// upgrade replaces the consumer of release 1, if one is running.
func (w *world) upgrade(ctx context.Context) error {
	if s := w.last(consumer); s.variant.program != "" {
		return s.restart(ctx, variant{})
	}
	return nil
}
