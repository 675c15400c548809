package member

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.uber.org/zap"
)

func TestDefragmentNeedsRoom(t *testing.T) {
	t.Parallel()
	var free atomic.Int64
	m := start(t, Config{Dir: t.TempDir(), Throwaway: true, FreeSpace: func(string) (int64, error) { return free.Load(), nil }})
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{m.Address()}, Logger: zap.NewNop()})
	check(t, err)
	defer client.Close()
	put(t, m, make([]byte, 1<<20))
	m.Server().Backend().ForceCommit()

	free.Store(17 << 20)
	if err := m.Defragment(); !errors.Is(err, ErrNoRoomToDefragment) {
		t.Errorf("got %v, want ErrNoRoomToDefragment", err)
	}
	if _, err := client.Defragment(t.Context(), m.Address()); err == nil || !strings.Contains(err.Error(), fullDiskRemedy) {
		t.Errorf("a client got %v, want the remedy", err)
	}
	free.Store(18 << 20)
	check(t, m.Defragment())
	_, err = client.Defragment(t.Context(), m.Address())
	check(t, err)
}

func TestUnfinishedCopiesAreRemoved(t *testing.T) {
	t.Parallel()
	config := Config{Dir: t.TempDir(), Throwaway: true}
	unfinished := filepath.Join(datadir.ToSnapDir(config.Dir), "db.tmp.123")
	leave := func() { check(t, os.WriteFile(unfinished, []byte("half"), 0o600)) }
	wantGone := func(when string) {
		if _, err := os.Stat(unfinished); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the copy is still there (%v)", when, err)
		}
	}

	m := start(t, config)
	if err := m.guardDefragment(func() error { leave(); return syscall.ENOSPC }); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want the failure", err)
	}
	wantGone("after a failure")

	check(t, m.Close())
	leave()
	start(t, config)
	wantGone("after a start")
}

func TestAStartOnAFullDiskWarns(t *testing.T) {
	t.Parallel()
	var logs bytes.Buffer
	check(t, start(t, Config{
		Dir: t.TempDir(), Throwaway: true, Logger: slog.New(slog.NewTextHandler(&logs, nil)),
		FreeSpace: func(string) (int64, error) { return 1 << 20, nil },
	}).Close())
	if !strings.Contains(logs.String(), fullDiskRemedy) {
		t.Errorf("the log is %q, want the remedy in it", &logs)
	}
}

func TestAFailedStartBlamesAFullDiskBeforeTheData(t *testing.T) {
	t.Parallel()
	for free, want := range map[int64]string{1 << 20: fullDiskRemedy, 1 << 30: damageRemedy} {
		// etcd panics when it cannot make its folder for snapshots, whatever the cause.
		dir := t.TempDir()
		check(t, os.MkdirAll(datadir.ToMemberDir(dir), 0o700))
		check(t, os.Symlink("missing/folder", datadir.ToSnapDir(dir)))
		_, err := Start(t.Context(), Config{Dir: dir, FreeSpace: func(string) (int64, error) { return free, nil }})
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("with %d bytes free: got %v, want the advice %q", free, err, want)
		}
	}
}
