package member

import (
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"google.golang.org/grpc"
)

// ErrBackupRunning means that a defragmentation was not started. It would wait for the
// backup to end, and every request would wait with it.
var ErrBackupRunning = errors.New("a backup is being taken; defragment when it has ended")

// trackBackups holds off defragmentation while a snapshot is being sent.
func (m *Member) trackBackups(server any, stream grpc.ServerStream, call *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if call.FullMethod == pb.Maintenance_Snapshot_FullMethodName {
		m.backups.RLock()
		defer m.backups.RUnlock()
	}
	return handle(server, stream)
}

// HasRoomForCopy reports whether the data folder's disk can take a copy of the database,
// and still have room for the log. It is true if the disk does not tell.
func (m *Member) HasRoomForCopy() bool {
	_, short := m.config.diskHasLessThan(m.server.Backend().Size() + 2*wal.SegmentSizeBytes)
	return !short
}
