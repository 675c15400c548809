package embedded_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/internal/loopback"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDataSurvivesAMoveToAnotherPort(t *testing.T) {
	var logs bytes.Buffer
	options := embedded.Options{Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&logs, nil))}
	options.Listen = loopback.ForTest(t).Address()
	first := start(t, options)
	check(t, put(t, open(t, first), []byte("kept")))
	check(t, first.Close())
	start(t, embedded.Options{Dir: t.TempDir(), Listen: options.Listen}) // takes the old port

	options.Listen = ""
	second := start(t, options)
	if got := get(t, open(t, second)); string(got.Value) != "kept" {
		t.Errorf("read %q after the restart", got.Value)
	}
	check(t, second.Close())
	if logs.Len() > 0 {
		t.Errorf("a healthy server logged:\n%s", &logs)
	}
}

func TestFolderIsPrivate(t *testing.T) {
	empty := t.TempDir()
	check(t, os.Chmod(empty, 0o755))
	for _, dir := range []string{empty, filepath.Join(t.TempDir(), "new", "data")} {
		start(t, embedded.Options{Dir: dir, Listen: "localhost:0"})
		info, err := os.Stat(dir)
		check(t, err)
		if mode := info.Mode().Perm(); mode != 0o700 {
			t.Errorf("%s has mode %o, want 700", dir, mode)
		}
	}
}

func TestBadOptions(t *testing.T) {
	dir := t.TempDir()
	for _, options := range []embedded.Options{
		{},
		{Dir: dir, Quota: -1},
		{Dir: dir, Quota: 4},
		{Dir: dir, Quota: 1 << 60},
		{Dir: dir, History: -1},
		{Dir: dir, Listen: ":0"},
		{Dir: dir, Listen: "0.0.0.0:0"},
		{Dir: dir, Listen: "[::]:0"},
		{Dir: dir, Listen: "127.0.0.1"},
	} {
		if _, err := embedded.Start(t.Context(), options); !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("Start(%+v) gave %v, want ErrInvalid", options, err)
		}
	}
}

func TestObstaclesNameTheRemedy(t *testing.T) {
	busy, damaged := t.TempDir(), t.TempDir()
	running := start(t, embedded.Options{Dir: busy})
	check(t, os.MkdirAll(filepath.Join(damaged, "member", "snap"), 0o700))
	check(t, os.WriteFile(filepath.Join(damaged, "member", "snap", "db"), bytes.Repeat([]byte("junk"), 8<<10), 0o600))

	for remedy, options := range map[string]embedded.Options{
		"choose another port":   {Dir: t.TempDir(), Listen: address(running)},
		"choose another folder": {Dir: busy},
		"from a backup":         {Dir: damaged},
	} {
		if _, err := embedded.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v, want an error that says %q", err, remedy)
		}
	}
	check(t, put(t, open(t, running), nil))
}

func TestHTTPWritesNothing(t *testing.T) {
	server := start(t, embedded.Options{Dir: t.TempDir()})
	body := strings.NewReader(`{"key": "a2V5", "value": "eA=="}`) // "key" and "x"
	if response, err := http.Post("http://"+address(server)+"/v3/kv/put", "text/plain", body); err == nil {
		check(t, response.Body.Close())
		t.Errorf("the server answered HTTP with %s", response.Status)
	}
	if get(t, open(t, server)).Exists() {
		t.Error("the post wrote its key")
	}
}

func TestQuota(t *testing.T) {
	store := open(t, start(t, embedded.Options{Dir: t.TempDir(), Quota: 1 << 20}))
	if err := put(t, store, make([]byte, 1<<20)); !errors.Is(err, backend.ErrFull) {
		t.Errorf("got %v, want ErrFull", err)
	}
}

func start(t *testing.T, options embedded.Options) *embedded.Server {
	t.Helper()
	server, err := embedded.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

func address(server *embedded.Server) string { return strings.TrimPrefix(server.URL(), "etcd://") }

func open(t *testing.T, server *embedded.Server) *etcd.Store {
	t.Helper()
	store, err := etcd.Open(t.Context(), server.URL())
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

func put(t *testing.T, store *etcd.Store, value []byte) error {
	_, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put("key", value, 0)}})
	return err
}

func get(t *testing.T, store *etcd.Store) backend.Entry {
	t.Helper()
	entries, _, err := store.Get(t.Context(), backend.Ref{Key: "key"})
	check(t, err)
	return entries[0]
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
