package embedded_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.uber.org/zap"

	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/internal/loopback"
)

func TestAForeignFolderIsRefusedWithARemedyThatWorks(t *testing.T) {
	original := t.TempDir()
	server := start(t, embedded.Options{Dir: original})
	check(t, put(t, open(t, server), []byte("kept")))
	check(t, server.Close())
	database, err := os.ReadFile(datadir.ToBackendFileName(original))
	check(t, err)
	withOriginalDatabase := func(dir string) string {
		check(t, os.MkdirAll(datadir.ToSnapDir(dir), 0o700))
		check(t, os.WriteFile(datadir.ToBackendFileName(dir), database, 0o600))
		return dir
	}

	for cause, dir := range map[string]string{
		// etcdctl 3.4 writes a log for a new member, and leaves the old members in the database.
		"etcdctl 3.4":          withOriginalDatabase(restore(t, original, "a")),
		"cluster of 3 members": restore(t, original, "a", "b", "c"),
		"no write-ahead log":   withOriginalDatabase(t.TempDir()),
	} {
		t.Run(cause, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := embedded.Start(ctx, embedded.Options{Dir: dir})
			if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "etcdutl snapshot restore") {
				t.Fatalf("got %v, want the cause and the remedy", err)
			}
			restored := start(t, embedded.Options{Dir: restore(t, dir, "a")})
			if got := get(t, open(t, restored)); string(got.Value) != "kept" {
				t.Errorf("read %q after the restore", got.Value)
			}
		})
	}
}

func TestAFolderWithLoginsStartsWithAWarning(t *testing.T) {
	other := etcdtest.Start(t, etcdtest.Options{})
	other.RequireLogin("me", "secret", "app/")
	other.Stop()

	var logs bytes.Buffer
	check(t, start(t, embedded.Options{Dir: other.Dir(), Logger: slog.New(slog.NewTextHandler(&logs, nil))}).Close())
	if !strings.Contains(logs.String(), "auth disable") {
		t.Errorf("the log is %q, want the remedy in it", &logs)
	}
}

// restore runs etcdutl on a folder's database, and returns a new folder for the first of some members.
func restore(t *testing.T, from string, members ...string) string {
	t.Helper()
	config := snapshot.RestoreConfig{
		SnapshotPath: datadir.ToBackendFileName(from), SkipHashCheck: true,
		OutputDataDir: filepath.Join(t.TempDir(), "restored"), Name: members[0],
	}
	var cluster []string
	for _, name := range members {
		peer := "http://" + loopback.ForTest(t).Address()
		if cluster = append(cluster, name+"="+peer); name == config.Name {
			config.PeerURLs = []string{peer}
		}
	}
	config.InitialCluster = strings.Join(cluster, ",")
	check(t, snapshot.NewV3(zap.NewNop()).Restore(config))
	return config.OutputDataDir
}
