package member

import (
	"errors"
	"fmt"

	"go.etcd.io/etcd/server/v3/storage/wal"
)

// No remedy may lose data: each keeps the folder whole, and says what a backup lacks.
const (
	fullDiskRemedy = "free some space on that disk, or stop the server and move the whole data folder to a larger one; " +
		"delete nothing inside the folder"
	damageRemedy = "keep the folder, which may hold the only copy of the latest tasks, and check its disk; " +
		"if it is damaged, restore from a backup into a new folder, which will lack what was written since"
	restoreRemedy = "keep this folder, and restore a snapshot into a new one with delayq restore FILE --data-dir NEW, " +
		"or with etcdutl 3.7 (etcdutl snapshot restore FILE --data-dir NEW)"
)

// errPanicked marks a panic of etcd or its database. They panic both on data that they
// cannot read and on a disk that they cannot write, and the panic does not say which.
var errPanicked = errors.New("etcd gave up")

// recoverAsError, when deferred, turns a panic into an error.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errPanicked, cause)
	}
}

// withRemedy adds advice to the error of a start that failed. It blames the data only
// if the disk has room.
func (c Config) withRemedy(err error) error {
	if free, short := c.diskIsNearlyFull(); short {
		return fmt.Errorf("%w; its disk has only %s free; %s", err, size(free), fullDiskRemedy)
	}
	if errors.Is(err, errPanicked) {
		return fmt.Errorf("%w; %s", err, damageRemedy)
	}
	return err
}

// warnOfFullDisk gives the remedy in advance. When the disk is full, etcd panics on a
// goroutine of its own, and nothing can add advice to that.
func (c Config) warnOfFullDisk() {
	if free, short := c.diskIsNearlyFull(); short {
		c.Logger.Warn("the store's disk is nearly full, and the server will stop if it fills", "free", size(free), "remedy", fullDiskRemedy)
	}
}

// diskIsNearlyFull reports whether there is no room for two more files of the log.
func (c Config) diskIsNearlyFull() (free int64, short bool) {
	return c.diskHasLessThan(2 * wal.SegmentSizeBytes)
}

// diskHasLessThan is false if the disk does not tell.
func (c Config) diskHasLessThan(bytes int64) (free int64, short bool) {
	free, err := c.FreeSpace(c.Dir)
	return free, err == nil && free < bytes
}
