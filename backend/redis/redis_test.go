package redis_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestMain(m *testing.M) {
	logging.Disable()
	program.RunTogether(8)
	goleak.VerifyTestMain(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error, words string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want %v with %q", err, want, words)
	}
}

// await polls for what a server does in its own time.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func open(t *testing.T, url string, options ...redis.Option) *redis.Store {
	t.Helper()
	store, err := redis.Open(t.Context(), url, options...)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

// admin is a plain client of one server.
type admin struct {
	*goredis.Client
	t *testing.T
}

func newAdmin(t *testing.T, s server.Server) admin {
	client := goredis.NewClient(&goredis.Options{Addr: s.Addr, Password: s.Password})
	t.Cleanup(func() { _ = client.Close() })
	return admin{client, t}
}

func (a admin) run(line string) {
	a.t.Helper()
	check(a.t, a.try(line))
}

func (a admin) try(line string) error {
	var args []any
	for word := range strings.FieldsSeq(line) {
		args = append(args, word)
	}
	return a.Do(a.t.Context(), args...).Err()
}

func (a admin) says(text string) bool { return strings.Contains(a.Info(a.t.Context()).Val(), text) }

func insert(key string, value []byte) backend.Change {
	return backend.Change{Guards: []backend.Guard{backend.Absent(key)}, Writes: []backend.Write{backend.Put(key, value, 0)}}
}

// write returns the revision of its writes.
func write(t *testing.T, store backend.Store, writes ...backend.Write) int64 {
	t.Helper()
	outcomes, err := store.Commit(t.Context(), backend.Change{Writes: writes})
	check(t, err)
	return outcomes[0].Revision
}

func put(t *testing.T, store backend.Store, key string) int64 {
	t.Helper()
	return write(t, store, backend.Put(key, []byte(key), 0))
}

// follow watches every key from a revision, and returns a function that waits for the
// next key or for the watch's end.
func follow(t *testing.T, store backend.Store, from int64) func() (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	pull, stop := iter.Pull2(store.Watch(ctx, backend.Range{End: "\xff"}, from))
	t.Cleanup(stop)
	t.Cleanup(cancel)
	_, first, _ := pull()
	return func() (string, error) {
		for err := first; ; {
			var update backend.Update
			if err != nil {
				return "", err
			}
			if update, err, _ = pull(); len(update.Entries) > 0 {
				return update.Entries[0].Key, nil
			}
		}
	}
}
