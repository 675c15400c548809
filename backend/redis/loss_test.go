package redis_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

func wantKey(t *testing.T, next func() (string, error), want string) {
	t.Helper()
	if got, err := next(); got != want || err != nil {
		t.Errorf("the watch gave %q, %v; want %q", got, err, want)
	}
}

func TestARestartStopsOnlyTheWatchesThatSawLostWrites(t *testing.T) {
	t.Parallel()
	s := server.Redis(t, "--enable-debug-command", "yes")
	a, store := newAdmin(t, s), open(t, s.URL(), redis.WithoutPersistence())
	kept := put(t, store, "kept")
	a.run("SAVE")
	misled := follow(t, store, 0)
	lost := put(t, store, "lost")
	wantKey(t, misled, "lost")
	_, err := a.TxPipelined(t.Context(), func(restart goredis.Pipeliner) error {
		restart.Do(t.Context(), "DEBUG", "RELOAD", "NOSAVE")
		restart.Do(t.Context(), "DEBUG", "CHANGE-REPL-ID")
		return nil
	})
	check(t, err)

	if after := put(t, store, "after"); after <= lost {
		t.Errorf("revision %d follows %d", after, lost)
	}
	_, err = misled()
	gap, ok := errors.AsType[*backend.CompactedError](err)
	if !ok {
		t.Fatalf("the watch that saw the lost write got %v", err)
	}
	wantKey(t, follow(t, store, gap.Oldest), "after")
	wantKey(t, follow(t, store, kept), "kept")
	wantKey(t, follow(t, store, kept+1), "after")
}

func TestAnEmptiedServerGivesNoRevisionTwice(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	store := open(t, s.URL())
	before := put(t, store, "a")
	next := follow(t, store, 0)
	newAdmin(t, s).run("FLUSHALL")
	_, err := next()
	wantError(t, err, backend.ErrCompacted, "")
	if after := put(t, store, "a"); after <= before {
		t.Errorf("revision %d follows %d", after, before)
	}
}

func TestASentinelFailoverBreaksHistoryAndRevisionsRise(t *testing.T) {
	t.Parallel()
	primary := server.DurableRedis(t, "--repl-diskless-sync-delay", "0")
	host, port, _ := net.SplitHostPort(primary.Addr)
	old := newAdmin(t, primary)
	replica := newAdmin(t, server.RedisWithPassword(t, primary.Password, "--appendonly", "yes", "--replicaof", host, port))
	await(t, "the replica", func() bool { return replica.says("master_link_status:up") })
	sentinel := server.Sentinel(t, primary)
	login := "?sentinel_password=" + sentinel.Password
	_, err := redis.Open(t.Context(), sentinel.URL()+login)
	wantError(t, err, backend.ErrInvalid, "master=NAME")

	store := open(t, sentinel.URL()+login+"&master=main")
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	kept := write(t, store, backend.Put("kept", nil, lease))
	await(t, "the copy", func() bool { return replica.HExists(t.Context(), "{delayq}:heads", "kept").Val() })
	replica.run("CONFIG SET masterauth wrong")
	old.run("CLIENT KILL TYPE replica")
	lost := put(t, store, "lost")
	await(t, "the failover", func() bool { return newAdmin(t, sentinel).try("SENTINEL FAILOVER main") == nil })
	await(t, "the new primary", func() bool {
		entries, _, err := store.Get(t.Context(), backend.Ref{Key: "lost"}, backend.Ref{Key: "kept"})
		return err == nil && !entries[0].Exists() && entries[1].Exists()
	})

	if after := put(t, store, "after"); after <= lost {
		t.Errorf("revision %d follows %d", after, lost)
	}
	check(t, store.Renew(t.Context(), lease))
	for _, from := range []int64{kept, kept + 1, lost + 1} {
		_, err := follow(t, store, from)()
		wantError(t, err, backend.ErrCompacted, "")
	}
}

// deafConn loses the answer to one script, once it is armed.
type deafConn struct {
	net.Conn
	armed *atomic.Bool
	deaf  bool
}

func (c *deafConn) Write(request []byte) (int, error) {
	c.deaf = strings.Contains(string(request), "unanswered") && c.armed.Swap(false)
	return c.Conn.Write(request)
}

func (c *deafConn) Read(reply []byte) (int, error) {
	n, err := c.Conn.Read(reply)
	if c.deaf {
		return 0, io.EOF
	}
	return n, err
}

func TestAClientThatRetriesDoesNotRepeatACommit(t *testing.T) {
	t.Parallel()
	for _, cluster := range []bool{false, true} {
		t.Run(fmt.Sprint("cluster=", cluster), func(t *testing.T) {
			t.Parallel()
			var s server.Server
			if cluster {
				s = server.RedisCluster(t, 3, 0)[0]
			} else {
				s = server.DurableRedis(t)
			}
			var armed atomic.Bool
			client := goredis.NewUniversalClient(&goredis.UniversalOptions{
				Addrs: []string{s.Addr}, Password: s.Password, IsClusterMode: cluster, MaxRetries: 3,
				Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
					conn, err := new(net.Dialer).DialContext(ctx, network, address)
					return &deafConn{Conn: conn, armed: &armed}, err
				},
			})
			defer client.Close()
			store, err := redis.New(t.Context(), client)
			check(t, err)
			defer store.Close()
			_, err = store.Commit(t.Context(), insert("loads the script", nil))
			check(t, err)

			armed.Store(true)
			_, err = store.Commit(t.Context(), insert("unanswered", nil))
			wantError(t, err, backend.ErrOutcomeUnknown, "")
			entries, _, err := store.Get(t.Context(), backend.Ref{Key: "unanswered"})
			if check(t, err); !entries[0].Exists() {
				t.Error("the commit was not applied")
			}
		})
	}
}
