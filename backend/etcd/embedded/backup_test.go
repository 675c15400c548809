package embedded_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

func TestARestoredQueueWorks(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	original := start(t, embedded.Options{Dir: t.TempDir()})
	q := openQueue(t, original)
	check(t, q.SetGroup(ctx, delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: 2}))
	_, err := watch(ctx, q, delayqueue.WatchOptions{Name: "audit"})
	check(t, err)
	check(t, q.PutSchedule(ctx, delayqueue.Schedule{Name: "tick", Expr: "@every 1s"}))
	waiting, err := q.Enqueue(ctx, delayqueue.Request{ID: "waiting", Group: "tenant:1", Delay: 1500 * time.Millisecond})
	check(t, err)
	file := writeFile(t, backUp(t, original))
	later, err := q.Enqueue(ctx, delayqueue.Request{ID: "later"})
	check(t, err)

	q = openQueue(t, startFrom(t, file))
	if rules, err := q.GroupRules(ctx); err != nil || len(rules) != 1 || rules[0].Concurrency != 2 {
		t.Errorf("got the rules %+v, %v", rules, err)
	}
	if _, err := q.Get(ctx, "later"); !errors.Is(err, delayqueue.ErrNotFound) {
		t.Errorf("got %v for a task from after the backup, want ErrNotFound", err)
	}
	for _, options := range []delayqueue.WatchOptions{{Name: "audit"}, {From: later.Revision + 1}} {
		if _, err := watch(ctx, q, options); !errors.Is(err, delayqueue.ErrCompacted) {
			t.Errorf("a watch with %+v gave %v, want ErrCompacted", options, err)
		}
	}
	events, err := watch(ctx, q, delayqueue.WatchOptions{Name: "audit", Rebuild: true})
	if err != nil || len(events) < 2 || events[0].Type != delayqueue.EventGap || events[1].Task.ID != "waiting" {
		t.Errorf("a rebuild gave %+v, %v; want the gap and the task that the cursor had not seen", events, err)
	}

	for ranTask, ranTick := false, false; !ranTask || !ranTick; {
		deliveries, err := q.Receive(ctx, delayqueue.ReceiveOptions{Wait: 10 * time.Second})
		check(t, err)
		for _, d := range deliveries {
			ranTask, ranTick = ranTask || d.Task.ID == "waiting", ranTick || strings.HasPrefix(d.Task.ID, "tick@")
			if d.Task.Token <= later.Revision || d.Task.ID == "waiting" && time.Now().Before(waiting.Due) {
				t.Errorf("%s came early, or its token %d is not past the old store's %d", d.Task.ID, d.Task.Token, later.Revision)
			}
			check(t, q.Ack(ctx, d.Receipt))
		}
	}
	events, err = watch(ctx, q, delayqueue.WatchOptions{Name: "audit"})
	if err != nil || !slices.ContainsFunc(events, func(e delayqueue.Event) bool { return e.Type == delayqueue.EventDone }) {
		t.Errorf("after the rebuild the cursor gave %+v, %v; want the new events", events, err)
	}
}

func TestTwoRestoresOfOneBackupShareNoRevision(t *testing.T) {
	t.Parallel()
	file := writeFile(t, backUpOneKey(t))
	first := open(t, startFrom(t, file))
	check(t, put(t, first, []byte("lost")))
	used := get(t, first).Modified

	second, err := embedded.Restore(t.Context(), file, t.TempDir(), embedded.RestoreOptions{})
	if err != nil || second.Revision <= used {
		t.Errorf("got %+v, %v; want a revision past %d, which the first restore has used", second, err, used)
	}
}

func TestABackupOfAnotherClusterThatWasFullTakesWrites(t *testing.T) {
	t.Parallel()
	other := etcdtest.Start(t, etcdtest.Options{})
	alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 42, Alarm: pb.AlarmType_NOSPACE}
	_, err := pb.NewMaintenanceClient(other.Client().ActiveConnection()).Alarm(t.Context(), alarm)
	check(t, err)
	var backup bytes.Buffer
	store := etcd.New(other.Client())
	defer store.Close()
	_, err = store.Backup(t.Context(), &backup, etcd.BackupOptions{})
	check(t, err)
	check(t, put(t, open(t, startFrom(t, writeFile(t, backup.Bytes()))), []byte("new")))
}

func TestABackupOfAClusterWithALoginNeedsNoneOnceRestored(t *testing.T) {
	t.Parallel()
	other := etcdtest.Start(t, etcdtest.Options{})
	other.RequireLogin("me", "secret", "app/")
	store, err := etcd.Open(t.Context(), other.URL(), etcd.WithLogin("root", "secret"))
	check(t, err)
	defer store.Close()
	var backup bytes.Buffer
	_, err = store.Backup(t.Context(), &backup, etcd.BackupOptions{})
	check(t, err)
	check(t, put(t, open(t, startFrom(t, writeFile(t, backup.Bytes()))), []byte("new")))
}

func TestRestoreRefusesABadFile(t *testing.T) {
	t.Parallel()
	good := backUpOneKey(t)
	database := good[:len(good)-sha256.Size]
	flipped, badPages := slices.Clone(good), slices.Clone(database)
	flipped[len(good)/2] ^= 1
	clear(badPages[2*os.Getpagesize():])

	for name, c := range map[string]struct{ file, want string }{
		"missing":                  {filepath.Join(t.TempDir(), "missing"), "check the file's name"},
		"a folder":                 {t.TempDir(), "not a regular file"},
		"empty":                    {writeFile(t, nil), "it is empty"},
		"text":                     {writeFile(t, []byte("hello")), "not a backup"},
		"an export":                {writeFile(t, []byte(`{"id":"a"}`+"\n")), "delayq import"},
		"compressed":               {writeFile(t, []byte("\x1f\x8b\x08")), "unpack it"},
		"cut short":                {writeFile(t, good[:len(good)/2]), "cut short"},
		"cut where a checksum is":  {writeFile(t, good[:512+sha256.Size]), "does not match its checksum"},
		"a flipped bit":            {writeFile(t, flipped), "does not match its checksum"},
		"damaged before its sum":   {writeFile(t, withChecksum(badPages)), "no sound etcd database"},
		"cut short before its sum": {writeFile(t, withChecksum(database[:2*os.Getpagesize()])), "no sound etcd database"},
		"another program's":        {writeFile(t, withChecksum(emptyDatabase(t))), "another program"},
	} {
		parent := t.TempDir()
		_, err := embedded.Restore(t.Context(), c.file, filepath.Join(parent, "new", "data"), embedded.RestoreOptions{})
		if !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want ErrInvalid with %q", name, err, c.want)
		}
		wantFiles(t, parent)
	}
}

func TestRestoreLeavesAFolderWholeOrUntouched(t *testing.T) {
	t.Parallel()
	file, dir := writeFile(t, backUpOneKey(t)), t.TempDir()

	// It is interrupted while it writes the folder.
	ctx := &endsWhenExists{Context: t.Context(), path: filepath.Join(dir, "new", "data", "restoring")}
	if _, err := embedded.Restore(ctx, file, filepath.Dir(ctx.path), embedded.RestoreOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	wantFiles(t, dir)

	// A restore was killed on a new volume.
	check(t, os.MkdirAll(filepath.Join(dir, "restoring", "member"), 0o700))
	check(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	if _, err := embedded.Start(t.Context(), embedded.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "run the restore again") {
		t.Fatalf("got %v, want a refusal to start empty", err)
	}
	_, err := embedded.Restore(t.Context(), file, dir, embedded.RestoreOptions{})
	check(t, err)

	if _, err := embedded.Restore(t.Context(), file, dir, embedded.RestoreOptions{}); !errors.Is(err, backend.ErrInvalid) ||
		!strings.Contains(err.Error(), "choose a new or empty folder") {
		t.Errorf("got %v for a folder with data, want ErrInvalid and the remedy", err)
	}
	wantFiles(t, dir, "lock", "lost+found", "member")
}

// endsWhenExists is a context that has ended once a path exists.
type endsWhenExists struct {
	context.Context
	path string
}

func (c *endsWhenExists) Err() error {
	if _, err := os.Stat(c.path); err == nil {
		return context.Canceled
	}
	return nil
}

func TestBackupReportsAFailedWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	reader, writer := io.Pipe()
	check(t, reader.Close())
	if err := start(t, embedded.Options{Dir: dir}).Backup(t.Context(), writer); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the writer's error", err)
	}
	if copies, _ := filepath.Glob(filepath.Join(dir, "backup*")); len(copies) > 0 {
		t.Errorf("it left %v", copies)
	}
}

func TestBackupNeedsRoot(t *testing.T) {
	t.Parallel()
	other := etcdtest.Start(t, etcdtest.Options{})
	other.RequireLogin("me", "secret", "app/")
	store, err := etcd.Open(t.Context(), other.URL(), etcd.WithLogin("me", "secret"))
	check(t, err)
	defer store.Close()
	if _, err := store.Backup(t.Context(), io.Discard, etcd.BackupOptions{}); !errors.Is(err, backend.ErrDenied) || !strings.Contains(err.Error(), "role root") {
		t.Errorf("got %v, want ErrDenied and the role", err)
	}
}

func openQueue(t *testing.T, server *embedded.Server) *delayqueue.Queue {
	t.Helper()
	q, err := delayqueue.New(open(t, server), "orders", delayqueue.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, q.Close()) })
	return q
}

// watch returns the events up to the present.
func watch(ctx context.Context, q *delayqueue.Queue, options delayqueue.WatchOptions) (events []delayqueue.Event, _ error) {
	options.NoFollow = true
	for event, err := range q.Watch(ctx, options) {
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
	return events, nil
}

func backUp(t *testing.T, server *embedded.Server) []byte {
	t.Helper()
	var backup bytes.Buffer
	check(t, server.Backup(t.Context(), &backup))
	return backup.Bytes()
}

func backUpOneKey(t *testing.T) []byte {
	t.Helper()
	server := start(t, embedded.Options{Dir: t.TempDir()})
	check(t, put(t, open(t, server), []byte("kept")))
	return backUp(t, server)
}

func startFrom(t *testing.T, file string) *embedded.Server {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "restored")
	_, err := embedded.Restore(t.Context(), file, dir, embedded.RestoreOptions{})
	check(t, err)
	return start(t, embedded.Options{Dir: dir})
}

func writeFile(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func withChecksum(database []byte) []byte {
	sum := sha256.Sum256(database)
	return slices.Concat(database, sum[:])
}

func emptyDatabase(t *testing.T) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, db.Close())
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	if !slices.EqualFunc(entries, want, func(entry os.DirEntry, name string) bool { return entry.Name() == name }) {
		t.Errorf("the folder holds %v, want %v", entries, want)
	}
}
