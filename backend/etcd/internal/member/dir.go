package member

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"

	"github.com/delayq/delayq/backend"
)

const lockName = "lock"

var errNoDir = fmt.Errorf("%w: the embedded etcd needs a data folder", backend.ErrInvalid)

// claimDir prepares the data folder and locks it until the result is closed.
// Left to itself, etcd would wait for ever for a folder that is in use.
func claimDir(dir string) (io.Closer, error) {
	if dir == "" {
		return nil, errNoDir
	}
	lock, err := lockDir(dir)
	switch {
	case errors.Is(err, fileutil.ErrLocked):
		return nil, fmt.Errorf("data folder %q is in use; stop the server that has it, or choose another folder", dir)
	case err != nil:
		return nil, fmt.Errorf("cannot use data folder %q: %w", dir, err)
	}
	return lock, nil
}

func lockDir(dir string) (io.Closer, error) {
	if err := makePrivate(dir); err != nil {
		return nil, err
	}
	if err := checkDatabase(dir); err != nil {
		return nil, err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, lockName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := removeUnfinishedCopies(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// makePrivate creates the folder for its owner alone. One that already holds
// files may be shared, and keeps its mode; etcd's folder inside it is private.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		return err
	}
	// A mounted volume may be writable and yet belong to someone else.
	if err := os.Chmod(dir, 0o700); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// checkDatabase finds what etcd cannot report: it waits for a database that a
// stand-alone etcd has open, panics in another goroutine over a damaged one, and never
// becomes ready on another member's. It changes nothing.
func checkDatabase(dir string) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the database panics on pages that it cannot read
			err = fmt.Errorf("%v; %s", cause, damageRemedy)
		}
	}()
	path := datadir.ToBackendFileName(dir)
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil // etcd makes one, or says why it cannot
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fileutil.ErrLocked
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil:
		return fmt.Errorf("%w; %s", err, damageRemedy)
	}
	defer db.Close()
	return checkMembership(dir, db)
}
