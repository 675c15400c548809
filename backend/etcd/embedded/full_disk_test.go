package embedded

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend/etcd/internal/member"
)

func TestUpkeepGoesOnWithNoRoomToDefragment(t *testing.T) {
	t.Parallel()
	const quota = 8 * mib
	dir, free := t.TempDir(), int64(mib)
	started, err := member.Start(t.Context(), member.Config{
		Dir: dir, Quota: quota, Throwaway: true, FreeSpace: func(string) (int64, error) { return free, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer started.Close()
	var logs bytes.Buffer
	u := &upkeep{
		member: started, policy: policy{history: time.Nanosecond, quota: quota},
		marksFile: filepath.Join(dir, marksName), logger: slog.New(slog.NewTextHandler(&logs, nil)),
	}
	writeAndKeepUp := func(writes int) reading {
		for range writes {
			if _, err := started.Server().Put(t.Context(), &pb.PutRequest{Key: []byte("key"), Value: make([]byte, 64<<10)}); err != nil {
				t.Fatal(err)
			}
		}
		u.defragmentAfter = time.Time{}
		if pause := u.round(t.Context()); pause != upkeepPause {
			t.Errorf("the next round is in %v, want %v", pause, upkeepPause)
		}
		return u.read()
	}

	writeAndKeepUp(60)
	if r := writeAndKeepUp(1); r.Used < 3*mib || r.compacted != r.revision {
		t.Errorf("got %+v, want the file as large as before, and the history compacted", r)
	}
	if strings.Count(logs.String(), "\n") != 1 || !strings.Contains(logs.String(), "free some space") {
		t.Errorf("the log is %q, want one warning with the remedy", &logs)
	}
	free = 1024 * mib
	if r := writeAndKeepUp(0); r.Used > mib {
		t.Errorf("with room on the disk, the file still has %d bytes", r.Used)
	}
}
