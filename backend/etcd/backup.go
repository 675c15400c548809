package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
)

// snapshotTimeout is how long etcd may take to send the next part of a snapshot.
const snapshotTimeout = 30 * time.Second

var (
	errSnapshotStalled = fmt.Errorf("%w: etcd sent no more of the snapshot for %v", backend.ErrUnavailable, snapshotTimeout)
	errSnapshotDamaged = errors.New("the snapshot that etcd sent does not match its checksum; check the server's disk, and try again")
	errSnapshotDenied  = fmt.Errorf("%w: only an etcd user with the role root may take a snapshot", backend.ErrDenied)
)

// BackupOptions are the settings of [Store.Backup]. The zero value is the default.
type BackupOptions struct {
	// OnProgress, if set, is called after each write, with the bytes written so far and the expected size.
	OnProgress func(done, total int64)
}

// Backup writes a snapshot of the whole cluster at one revision, with the keys of other
// programs too, and returns its size. Package embedded restores it, and so does etcdutl.
// If the cluster has logins, it needs the role root.
//
// The cluster goes on serving, but cannot reuse freed space until Backup returns, so w
// should be fast. After an error, what was written is of no use.
func (s *Store) Backup(ctx context.Context, w io.Writer, options BackupOptions) (written int64, err error) {
	// A stream would wait much longer for a cluster that is down.
	if _, _, err := s.status(ctx); err != nil && !errors.Is(err, backend.ErrDenied) { // some versions tell only root
		return 0, err
	}
	streamCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.life, func() { stop(backend.ErrClosed) })()
	stalled := time.AfterFunc(snapshotTimeout, func() { stop(errSnapshotStalled) })
	defer stalled.Stop()

	stream, err := s.maintenance.Snapshot(streamCtx, &pb.SnapshotRequest{}, callOptions...)
	if err != nil {
		return 0, s.snapshotError(ctx, streamCtx, err)
	}
	// etcd sends the database in parts, and then its SHA-256 as a part of its own.
	checksum, databaseSent := sha256.New(), false
	for {
		stalled.Reset(snapshotTimeout)
		part, err := stream.Recv()
		stalled.Stop()
		if err != nil {
			return written, s.snapshotError(ctx, streamCtx, err)
		}
		if databaseSent && !bytes.Equal(part.Blob, checksum.Sum(nil)) {
			return written, errSnapshotDamaged
		}
		n, err := w.Write(part.Blob)
		if written += int64(n); err != nil || databaseSent {
			return written, err
		}
		checksum.Write(part.Blob)
		databaseSent = part.RemainingBytes == 0
		if options.OnProgress != nil {
			options.OnProgress(written, written+int64(part.RemainingBytes))
		}
	}
}

// snapshotError translates the failure of a snapshot's stream, whose context is streamCtx.
func (s *Store) snapshotError(ctx, streamCtx context.Context, err error) error {
	if ctx.Err() == nil && streamCtx.Err() != nil {
		return context.Cause(streamCtx)
	}
	if err = s.translate(ctx, err); errors.Is(err, errRole) {
		return errSnapshotDenied
	}
	return err
}
