package member

import (
	"errors"
	"io"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

func TestASlowBackupPutsOffDefragmentationAndNoWrite(t *testing.T) {
	t.Parallel()
	m := start(t, Config{Dir: t.TempDir(), Throwaway: true})
	put(t, m, make([]byte, 1<<20))
	// The least window leaves the server waiting to send the rest.
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{m.Address()}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithStaticStreamWindowSize(64 << 10)},
	})
	check(t, err)
	defer client.Close()
	backup, err := client.SnapshotWithVersion(t.Context())
	check(t, err)
	defer backup.Snapshot.Close()

	if err := m.Defragment(); !errors.Is(err, ErrBackupRunning) {
		t.Errorf("got %v, want ErrBackupRunning", err)
	}
	put(t, m, []byte("meanwhile"))
	_, err = io.Copy(io.Discard, backup.Snapshot)
	check(t, err)
	check(t, m.Defragment())
}

func TestRevisionAfterRestore(t *testing.T) {
	now := time.UnixMicro(5_000_000_000)
	for last, want := range map[int64]int64{7: 5_000_000_000, 5_000_000_000: 6_000_000_000, 9_000_000_000: 10_000_000_000} {
		if got := revisionAfterRestore(last, now); got != want {
			t.Errorf("after %d got %d, want %d", last, got, want)
		}
	}
}
