package redis_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestAServerThatCouldLoseTasksIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := server.Redis(t, "--maxmemory-policy", "allkeys-lru")
	a := newAdmin(t, s)
	_, err := redis.Open(t.Context(), s.URL())
	wantError(t, err, backend.ErrInvalid, "maxmemory-policy noeviction")
	wantError(t, err, backend.ErrInvalid, "appendonly yes")
	_, err = redis.New(t.Context(), a.Client, redis.WithoutPersistence())
	wantError(t, err, backend.ErrInvalid, "maxmemory-policy noeviction")
	if keys := a.DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were written", keys)
	}

	a.run("CONFIG SET maxmemory-policy noeviction")
	store := open(t, s.URL()+"?persistence=optional")
	a.run("CONFIG SET maxmemory-policy volatile-lru")
	health, err := store.Inspect(t.Context())
	check(t, err)
	if len(health.Alarms) != 1 || !strings.Contains(health.Alarms[0].Summary, "volatile-lru") || health.Clock.Ahead.Abs() > health.Clock.Margin {
		t.Errorf("got %+v with clock %+v, want one alarm and no skew", health, health.Clock)
	}

	add := func() error {
		_, err := store.Commit(t.Context(), insert(rand.Text(), []byte("task")))
		return err
	}
	await(t, "a refusal", func() bool { return add() != nil })
	wantError(t, add(), backend.ErrUnavailable, "maxmemory-policy noeviction")
	write(t, store, backend.Delete("done"), backend.Put("result", []byte("ok"), 0))
	a.run("CONFIG SET maxmemory-policy noeviction")
	await(t, "the end of the refusal", func() bool { return add() == nil })
}

// Redis Cloud and Redis Enterprise hide INFO from scripts only. This server hides it from all.
func TestAServerThatHidesINFOIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t, "--rename-command", "INFO", "HIDDEN")
	_, err := redis.Open(t.Context(), s.URL())
	wantError(t, err, backend.ErrInvalid, "Redis Cloud")
	if keys := newAdmin(t, s).DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were written", keys)
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	a := newAdmin(t, s)
	a.run("ACL SETUSER enough" + minimal)
	a.run("ACL SETUSER nearly" + minimal + " -xtrim")
	a.run("ACL SETUSER blind" + minimal + " -info")
	for url, words := range map[string]string{
		"redis://" + s.Addr:                                    "requires a login",
		"redis://:secret@" + s.Addr:                            "refused the login",
		"redis://nearly:secret@" + s.Addr:                      "+@stream",
		"redis://blind:secret@" + s.Addr:                       "+info",
		"redis://enough:secret@" + s.Addr + "?namespace=other": "namespace's keys",
	} {
		_, err := redis.Open(t.Context(), url)
		if wantError(t, err, backend.ErrDenied, words); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v shows the password", err)
		}
	}
	store := open(t, "redis://enough@"+s.Addr+"/1", redis.WithLogin("", "secret"))
	next := follow(t, store, 0)
	put(t, store, "a")
	_, err := next()
	check(t, err)
}

func TestAMistakenURLIsNamed(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	base := "redis://:" + s.Password + "@" + s.Addr
	for rest, words := range map[string]string{
		"/99":        "no such database",
		"," + s.Addr: "must be a Cluster",
		"?master=main&sentinel_password=" + s.Password: "no Sentinel",
		"?master=main&sentinel_password=a@b":           "%40",
		"?master=":                                     "needs the name",
	} {
		_, err := redis.Open(t.Context(), base+rest)
		wantError(t, err, backend.ErrInvalid, words)
	}
	newAdmin(t, s).run("CONFIG SET min-replicas-to-write 1")
	_, err := redis.Open(t.Context(), base)
	wantError(t, err, backend.ErrUnavailable, "start a replica")
}

func TestASilentServerIsUnavailable(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, err = redis.Open(t.Context(), "redis://"+listener.Addr().String())
	wantError(t, err, backend.ErrUnavailable, listener.Addr().String())
}

func TestForeignAndNewerDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	a := newAdmin(t, s)
	a.run("SET {taken}:order 1")
	a.run("HSET {newer}:meta format 2")
	_, err := redis.Open(t.Context(), s.URL(), redis.WithNamespace("taken"))
	wantError(t, err, backend.ErrInvalid, "another namespace")
	_, err = redis.Open(t.Context(), s.URL(), redis.WithNamespace("newer"))
	wantError(t, err, backend.ErrNewerFormat, "upgrade delayq")
	if keys := a.DBSize(t.Context()).Val(); keys != 2 {
		t.Errorf("there are %d keys, want the 2 that there were", keys)
	}
}
