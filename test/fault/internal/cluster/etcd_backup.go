//go:build unix

package cluster

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"
)

// revisionBump is far more than the revisions between a backup and its restore.
const revisionBump = 1_000_000

// Setback implements [Store].
func (*Etcd) Setback() string { return "restore" }

// Backup implements [Store].
func (e *Etcd) Backup(ctx context.Context) (int64, error) {
	err := Retry(ctx, func() error {
		_, err := snapshot.NewV3(zap.NewNop()).Save(ctx, e.rootConfig(ctx, e.members[0]), e.backupPath())
		return err
	})
	if err != nil {
		return 0, err
	}
	return e.backupRevision()
}

// Restore implements [Store], as etcdutl does with --bump-revision and --mark-compacted.
func (e *Etcd) Restore(context.Context) (int64, error) {
	revision, err := e.backupRevision()
	if err != nil {
		return 0, err
	}
	kill(e.members)
	token := rand.Text()
	for _, m := range e.members {
		if err := os.RemoveAll(m.Dir); err != nil {
			return 0, err
		}
		m.Token = token
		err := snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
			SnapshotPath: e.backupPath(), OutputDataDir: m.Dir,
			Name: m.Name, PeerURLs: []string{m.peerURL()},
			InitialCluster: m.Cluster, InitialClusterToken: m.Token,
			RevisionBump: revisionBump, MarkCompacted: true,
		})
		if err != nil {
			return 0, err
		}
	}
	return revision + revisionBump + 1, e.start(e.members)
}

func (e *Etcd) backupPath() string { return filepath.Join(e.dir, "backup.db") }

func (e *Etcd) backupRevision() (int64, error) {
	status, err := snapshot.NewV3(zap.NewNop()).Status(e.backupPath())
	return status.Revision, err
}
