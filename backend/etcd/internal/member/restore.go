package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/disk"
)

const (
	// unfinishedRestoreName is the folder, inside the data folder, that a restore is built in.
	unfinishedRestoreName = "restoring"
	// jumpWithoutClock is how far the revision rises if the clock is behind it.
	jumpWithoutClock = 1_000_000_000
)

// Restore makes a data folder from a snapshot, and returns the revision that it starts at.
// After a failure nothing is left of it.
func Restore(ctx context.Context, path, dir string, onProgress func(done, total int64)) (revision int64, err error) {
	if err := checkUnused(dir); err != nil {
		return 0, err
	}
	// The file is read twice: for its checksum, and for its records. A third part stands for etcd's own work.
	const parts = 3
	fileSize, err := checkSnapshot(ctx, path, func(done, size int64) { onProgress(done, parts*size) })
	if err != nil {
		return 0, cmp.Or(ctx.Err(), badSnapshot(path, err))
	}
	created := missingFolders(dir)
	defer func() {
		if err != nil {
			removeEmpty(created)
		}
	}()
	lock, err := claimDir(dir)
	if err != nil {
		return 0, err
	}
	defer func() {
		if _ = lock.Close(); err != nil { // nothing was written to it
			_ = os.Remove(filepath.Join(dir, lockName)) // err is the one to report
		}
	}()
	if err := checkUnused(dir); err != nil { // a server may have used it before the lock was taken
		return 0, err
	}
	if err := checkRoom(dir, fileSize); err != nil {
		return 0, err
	}
	return build(ctx, path, dir, func(done int64) { onProgress(fileSize+min(done, fileSize), parts*fileSize) })
}

// checkRoom asks for room for two copies of the database, and for the log. On a full disk
// etcd may panic on a goroutine of its own.
func checkRoom(dir string, fileSize int64) error {
	needed := 2*fileSize + 2*wal.SegmentSizeBytes
	if free, short := (Config{Dir: dir, FreeSpace: disk.Free}).diskHasLessThan(needed); short {
		return fmt.Errorf("a restore into %q needs %s and %s is free; free some space, or choose a folder on another disk", dir, size(needed), size(free))
	}
	return nil
}

// revisionAfterRestore is the clock in microseconds. No store commits once a microsecond, so
// that is past any revision of the old store, and of any earlier restore of the same snapshot.
// A fixed jump would give two such restores the same revisions.
func revisionAfterRestore(last int64, now time.Time) int64 {
	if micros := now.UnixMicro(); micros > last {
		return micros
	}
	return last + jumpWithoutClock
}

// build makes the member's folder under another name, and renames it once it is whole.
func build(ctx context.Context, path, dir string, onProgress func(done int64)) (revision int64, err error) {
	draft := filepath.Join(dir, unfinishedRestoreName)
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()

	database, data := filepath.Join(draft, "db"), filepath.Join(draft, "data")
	last, err := copyRecords(ctx, path, database, onProgress)
	if err != nil {
		return 0, err
	}
	revision = revisionAfterRestore(last, time.Now())
	if err := makeMemberFolder(database, data, revision-last); err != nil {
		return 0, fmt.Errorf("restore into %q: %w", dir, err)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := os.Rename(datadir.ToMemberDir(data), datadir.ToMemberDir(dir)); err != nil {
		return 0, err
	}
	if folder, err := fileutil.OpenDir(dir); err == nil {
		defer folder.Close()
		_ = fileutil.Fsync(folder) // not every file system can sync a folder
	}
	return revision, nil
}

// makeMemberFolder has etcd make a data folder from a database that has no checksum.
func makeMemberFolder(database, dir string, jump int64) (err error) {
	defer recoverAsError(&err)
	silent := slog.New(slog.DiscardHandler)
	member := etcdConfig(Config{Logger: silent}, "")
	return snapshot.NewV3(newLogger(silent)).Restore(snapshot.RestoreConfig{
		SnapshotPath: database, SkipHashCheck: true, OutputDataDir: dir,
		Name: member.Name, PeerURLs: []string{member.AdvertisePeerUrls[0].String()},
		InitialCluster: member.InitialCluster, InitialClusterToken: member.InitialClusterToken,
		// A client that outlives the old store must learn that what it has seen may be undone.
		// Only a compacted revision tells it.
		RevisionBump: uint64(jump), MarkCompacted: true,
	})
}

// checkUnused accepts a folder that is missing, or has only what a new volume or a killed restore has.
func checkUnused(dir string) error {
	if dir == "" {
		return errNoDir
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: cannot use data folder %q: %w; choose another", backend.ErrInvalid, dir, errors.Unwrap(err))
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"lost+found", lockName, unfinishedRestoreName}, entry.Name()) {
			return fmt.Errorf("%w: data folder %q already holds %q, and a restore replaces nothing; choose a new or empty folder",
				backend.ErrInvalid, dir, entry.Name())
		}
	}
	return nil
}

// checkNoUnfinishedRestore keeps a server from starting empty where a restore was killed.
func checkNoUnfinishedRestore(dir string) error {
	if fileutil.Exist(filepath.Join(dir, unfinishedRestoreName)) && !fileutil.Exist(datadir.ToMemberDir(dir)) {
		return fmt.Errorf("cannot use data folder %q: a restore into it did not finish; run the restore again", dir)
	}
	return nil
}

// missingFolders returns dir and those above it that do not exist, the deepest first.
func missingFolders(dir string) (missing []string) {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

func removeEmpty(folders []string) {
	for _, folder := range folders {
		_ = os.Remove(folder) // it fails if someone else has put a file there
	}
}
