package member

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/datadir"
)

func TestTheLogOfLargeWritesIsTrimmed(t *testing.T) {
	t.Parallel()
	const writes = 70 // of 1 MiB, which begins a second file
	config := Config{Dir: t.TempDir(), Throwaway: true}
	m := start(t, config)
	var last []byte
	for i := range writes {
		last = bytes.Repeat([]byte{byte(i)}, 1<<20)
		put(t, m, last)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		files, err := logFiles(datadir.ToWALDir(config.Dir))
		check(t, err)
		if len(files) == 1 && !strings.HasPrefix(files[0], "0000000000000000-") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the log still has the files %v", files)
		}
	}

	// A copy of an idle server's folder is what a crash would leave.
	m.Server().Backend().ForceCommit()
	crashed := t.TempDir()
	check(t, os.CopyFS(crashed, os.DirFS(config.Dir)))
	got, err := start(t, Config{Dir: crashed, Throwaway: true}).Server().Range(t.Context(), &pb.RangeRequest{Key: []byte("key")})
	check(t, err)
	if got.Header.Revision != 1+writes || !bytes.Equal(got.Kvs[0].Value, last) {
		t.Errorf("the copy is at revision %d, want %d and the last value", got.Header.Revision, 1+writes)
	}
}

func start(t *testing.T, config Config) *Member {
	t.Helper()
	m, err := Start(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, m.Close()) })
	return m
}

func put(t *testing.T, m *Member, value []byte) {
	t.Helper()
	_, err := m.Server().Put(t.Context(), &pb.PutRequest{Key: []byte("key"), Value: value})
	check(t, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
