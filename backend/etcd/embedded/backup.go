package embedded

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

// Backup writes a backup of the whole store at one revision, while the server goes on
// serving. [Restore] takes it. After an error, what was written is of no use.
//
// w may be slow: if the disk has room, the backup is first copied to a temporary file in the
// data folder. Concurrent calls take turns. From another process, use [etcd.Store.Backup].
func (s *Server) Backup(ctx context.Context, w io.Writer) error {
	if err := s.backups.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.backups.Release(1)
	store, err := etcd.Open(ctx, s.URL())
	if err != nil {
		return err
	}
	defer store.Close()
	if !s.member.HasRoomForCopy() {
		_, err := store.Backup(ctx, w, etcd.BackupOptions{})
		return err
	}

	// While a snapshot is being read the database reuses no freed page, so it grows with every write.
	copied, err := os.CreateTemp(s.dir, "backup.*.tmp")
	if err != nil {
		return fmt.Errorf("make a temporary copy for the backup: %w", err)
	}
	// Where an open file can lose its name, not even a crash leaves the copy behind.
	if os.Remove(copied.Name()) != nil {
		defer func() { _ = os.Remove(copied.Name()) }() // the backup is as good without this
	}
	defer copied.Close()
	size, err := store.Backup(ctx, copied, etcd.BackupOptions{})
	if err != nil {
		return err
	}
	_, err = io.Copy(contextWriter{ctx, w}, io.NewSectionReader(copied, 0, size))
	return err
}

// contextWriter refuses writes once its context has ended.
type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(data)
}

// RestoreOptions are the settings of [Restore]. The zero value is the default.
type RestoreOptions struct {
	// OnProgress, if set, is called from time to time. Only the fraction done/total has a meaning,
	// and total does not change. The last part of the work is not reported.
	OnProgress func(done, total int64)
}

// RestoreResult describes a restored store.
type RestoreResult struct {
	// Revision is the first revision of the restored store. Every later fencing token is higher.
	Revision int64
}

// Restore makes the data folder dir, for [Start], from the backup in a file. That may also
// be a snapshot of any supported etcd.
//
// The store has every key and lease of the backup, and no history. Its revision jumps to the
// clock in microseconds, which is past any that the old store gave out. So a watch or a
// cursor from before the restore ends with backend.ErrCompacted, unless it asks for a rebuild.
//
// Restore fails with backend.ErrInvalid if the file is damaged or is no backup, or if dir
// holds anything. After any failure, or if ctx ends, it leaves nothing behind.
func Restore(ctx context.Context, file, dir string, options RestoreOptions) (RestoreResult, error) {
	if options.OnProgress == nil {
		options.OnProgress = func(int64, int64) {}
	}
	revision, err := member.Restore(ctx, file, dir, options.OnProgress)
	return RestoreResult{Revision: revision}, err
}
