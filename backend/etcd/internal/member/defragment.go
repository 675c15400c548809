package member

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// ErrNoRoomToDefragment means that a defragmentation was not started, because the
// disk could not hold the copy that it makes.
var ErrNoRoomToDefragment = errors.New("the disk has no room to defragment the database")

// Defragment shrinks the database's file by copying the live data to a new one.
// Requests wait meanwhile. After a failure the member goes on with the old file.
func (m *Member) Defragment() error { return m.guardDefragment(m.server.Defragment) }

// defragmentForClient gives a client's request, such as etcdctl defrag, the same care.
func (m *Member) defragmentForClient(ctx context.Context, request any, handle grpc.UnaryHandler) (response any, err error) {
	err = m.guardDefragment(func() (err error) {
		response, err = handle(ctx, request)
		return err
	})
	if errors.Is(err, ErrNoRoomToDefragment) || errors.Is(err, ErrBackupRunning) {
		err = status.Error(codes.FailedPrecondition, err.Error())
	}
	return response, err
}

// guardDefragment checks for room first and cleans up afterwards. A copy that fills
// the disk makes etcd panic at its next write.
func (m *Member) guardDefragment(defragment func() error) error {
	m.defragmenting.Lock()
	defer m.defragmenting.Unlock()
	if !m.backups.TryLock() {
		return ErrBackupRunning
	}
	defer m.backups.Unlock()

	// The copy's pages may be less full, and the log takes writes meanwhile.
	const margin = 16 << 20
	live := m.server.Backend().SizeInUse()
	needed := live + live/8 + margin
	if free, short := m.config.diskHasLessThan(needed); short {
		return fmt.Errorf("%w: that needs %s and %s is free; %s", ErrNoRoomToDefragment, size(needed), size(free), fullDiskRemedy)
	}
	err := defragment()
	if err == nil {
		return nil
	}
	if removeErr := removeUnfinishedCopies(m.config.Dir); removeErr != nil {
		return errors.Join(err, removeErr)
	}
	return err // as it is, since it may be a gRPC status
}

// removeUnfinishedCopies removes what a failed or interrupted defragmentation left,
// which etcd does not. The database itself is whole until a finished copy replaces it.
func removeUnfinishedCopies(dir string) error {
	databaseDir := datadir.ToSnapDir(dir)
	files, err := os.ReadDir(databaseDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "db.tmp") {
			err = errors.Join(err, os.Remove(filepath.Join(databaseDir, file.Name())))
		}
	}
	return err
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
