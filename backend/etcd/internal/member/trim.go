package member

import (
	"context"
	"fmt"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"golang.org/x/sync/errgroup"
)

const (
	// entriesPerSnapshot is how often etcd takes a snapshot, which lets the log before
	// it go. Each costs four syncs, so far fewer entries would slow small writes.
	entriesPerSnapshot = 1000
	// entriesInMemory is how many entries etcd keeps in memory after a snapshot. They
	// are meant for followers, and there are none.
	entriesInMemory = 100
	// emptyEntriesAtOnce lets many empty entries share one sync.
	emptyEntriesAtOnce = 250

	trimPause        = 200 * time.Millisecond
	trimFailurePause = 30 * time.Second
)

// logTrimmer bounds the write-ahead log in bytes, on disk and in memory. etcd bounds
// it only in entries, and an entry can be 1.5 MiB.
//
// etcd begins a new file of the log every 64 MB. The trimmer then causes a snapshot,
// and removes the older files.
type logTrimmer struct {
	server *etcdserver.EtcdServer
	config Config

	// snapshotIn is the file that was the newest at the last snapshot that it caused.
	snapshotIn string
}

// start trims in the background until stop is called.
func (t *logTrimmer) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			pause := trimPause
			if err := t.trim(ctx); err != nil && ctx.Err() == nil {
				t.config.Logger.Error("cannot shorten the write-ahead log, and will try again", "err", err)
				pause = trimFailurePause
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (t *logTrimmer) trim(ctx context.Context) error {
	files, err := logFiles(t.server.Cfg.WALDir())
	if err != nil || len(files) <= 1 {
		return err
	}
	if newest := files[len(files)-1]; newest != t.snapshotIn {
		t.config.warnOfFullDisk()
		if err := t.causeSnapshot(ctx); err != nil {
			return fmt.Errorf("cause a snapshot: %w", err)
		}
		t.snapshotIn = newest
	}
	return t.removeOldFiles()
}

// causeSnapshot adds entries that change nothing, until a snapshot must be due. They
// also push the large entries out of memory. etcd's ForceSnapshot will not do: it is
// safe only on the goroutine that applies entries.
func (t *logTrimmer) causeSnapshot(ctx context.Context) error {
	var requests errgroup.Group
	requests.SetLimit(emptyEntriesAtOnce)
	// A snapshot at a file's first entry still needs the file before it.
	for range entriesPerSnapshot + 2 {
		requests.Go(func() error {
			_, err := t.server.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
			return err
		})
	}
	return requests.Wait()
}

// removeOldFiles runs one pass of etcd's own purge. That spares each file that a
// restart would need, because etcd keeps those locked.
func (t *logTrimmer) removeOldFiles() error {
	stopped := make(chan struct{})
	close(stopped)
	done, failed := fileutil.PurgeFileWithDoneNotify(nil, t.server.Cfg.WALDir(), logSuffix, 1, time.Hour, stopped)
	<-done
	select {
	case err := <-failed:
		return err
	default:
		return nil
	}
}

const logSuffix = ".wal"

// logFiles returns the names of the write-ahead log's files, oldest first.
func logFiles(logDir string) ([]string, error) {
	return fileutil.ReadDir(logDir, fileutil.WithExt(logSuffix))
}
