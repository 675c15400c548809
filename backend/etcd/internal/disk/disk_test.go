package disk_test

import (
	"path/filepath"
	"testing"

	"github.com/delayq/delayq/backend/etcd/internal/disk"
)

func TestFree(t *testing.T) {
	if free, err := disk.Free(t.TempDir()); err != nil || free <= 0 {
		t.Errorf("got %d bytes and %v", free, err)
	}
	if _, err := disk.Free(filepath.Join(t.TempDir(), "missing")); err == nil {
		t.Error("a missing folder gave no error")
	}
}
