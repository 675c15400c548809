package redis_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

// migration moves the default namespace's slot between two nodes, one step at a time.
type migration struct {
	from, to admin
	slot     int64
}

// newMigration starts a Cluster whose nodes have a user, and returns that user's URL.
func newMigration(t *testing.T, rules string) (m migration, url string) {
	nodes := server.RedisCluster(t, 1, 1)
	m = migration{from: newAdmin(t, nodes[0]), to: newAdmin(t, nodes[1])}
	m.slot = m.from.ClusterKeySlot(t.Context(), "delayq").Val()
	m.from.run("ACL SETUSER user" + rules)
	m.to.run("ACL SETUSER user" + rules)
	return m, "redis://user:secret@" + nodes[0].Addr
}

func (m migration) setSlot(on admin, state string, node admin) {
	on.run(fmt.Sprintf("CLUSTER SETSLOT %d %s %s", m.slot, state, node.ClusterMyID(on.t.Context()).Val()))
}

func (m migration) begin() {
	m.setSlot(m.to, "IMPORTING", m.from)
	m.setSlot(m.from, "MIGRATING", m.to)
}

func (m migration) moveKeys() {
	host, port, _ := net.SplitHostPort(m.to.Options().Addr)
	line := []any{"MIGRATE", host, port, "", 0, time.Minute.Milliseconds(), "AUTH", m.to.Options().Password, "KEYS"}
	for _, key := range m.from.ClusterGetKeysInSlot(m.from.t.Context(), int(m.slot), 100).Val() {
		line = append(line, key)
	}
	check(m.from.t, m.from.Do(m.from.t.Context(), line...).Err())
}

func (m migration) finish() {
	m.setSlot(m.to, "NODE", m.to)
	m.setSlot(m.from, "NODE", m.to)
}

func TestAStoreWorksAtEachStepOfASlotMigration(t *testing.T) {
	t.Parallel()
	m, url := newMigration(t, documented(t))
	store := open(t, url)
	next, last := follow(t, store, 0), int64(0)
	for i, step := range []func(){m.begin, m.moveKeys, m.finish} {
		step()
		key := fmt.Sprint("step", i)
		revision := put(t, open(t, url), key)
		if wantKey(t, next, key); revision <= last {
			t.Errorf("revision %d follows %d", revision, last)
		}
		last = write(t, store, backend.Delete(key))
		wantKey(t, next, key)
	}
	page, err := store.List(t.Context(), backend.Query{Range: backend.Range{End: "\xff\xff"}})
	if check(t, err); len(page.Entries) > 0 {
		t.Errorf("the empty store lists %+v", page.Entries)
	}
	for _, node := range []admin{m.from, m.to} {
		for _, denial := range node.ACLLog(t.Context(), 10).Val() {
			t.Errorf("the manual's user was denied %s", denial.Object)
		}
	}
}

// Such a commit takes the last member out of a hash and a sorted set before it refills them.
func TestRewritingTheOnlyKeyIsWholeDuringASlotMigration(t *testing.T) {
	t.Parallel()
	m, url := newMigration(t, documented(t))
	store := open(t, url)
	lease, err := store.Grant(t.Context(), time.Hour)
	check(t, err)
	write(t, store, backend.Put("only", []byte("first"), lease))
	write(t, store, backend.Put("only", []byte("second"), lease))
	m.begin()
	write(t, store, backend.Put("only", []byte("third"), lease))
	entries, _, err := store.Get(t.Context(), backend.Ref{Key: "only"})
	if check(t, err); string(entries[0].Value) != "third" {
		t.Errorf("got %+v", entries[0])
	}
}

func TestAUserWithoutAskingWaitsForTheEndOfASlotMigration(t *testing.T) {
	t.Parallel()
	m, url := newMigration(t, minimal)
	store := open(t, url)
	m.begin()
	m.moveKeys()
	_, _, err := store.Get(t.Context())
	wantError(t, err, backend.ErrUnavailable, "+asking")
	m.finish()
	put(t, store, "after")
}

// askOnce is a hook that answers one marked script as a node does that is giving its slot away.
type askOnce struct {
	owner string
	asked atomic.Bool
}

func (*askOnce) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (*askOnce) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return next
}

func (h *askOnce) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		if slices.Contains(cmd.Args(), "marked") && !h.asked.Swap(true) {
			return next(ctx, goredis.NewCmd(ctx, "EVAL", "return redis.error_reply(ARGV[1])", 0, "ASK 0 "+h.owner))
		}
		return next(ctx, cmd)
	}
}

// If the migration ends between the ASK and the second try, the script runs though ASKING is denied.
func TestACommitThatRunsAfterADeniedAskingIsReportedAsApplied(t *testing.T) {
	t.Parallel()
	node := server.RedisCluster(t, 1, 0)[0]
	newAdmin(t, node).run("ACL SETUSER user" + minimal)
	client := goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: []string{node.Addr}, Username: "user", Password: "secret"})
	defer client.Close()
	hook := &askOnce{owner: node.Addr}
	client.OnNewNode(func(node *goredis.Client) { node.AddHook(hook) })
	store, err := redis.New(t.Context(), client)
	check(t, err)
	defer store.Close()
	put(t, store, "loads the script")

	outcomes, err := store.Commit(t.Context(), insert("marked", nil))
	if check(t, err); !outcomes[0].Applied || !hook.asked.Load() {
		t.Errorf("got %+v; the client was redirected: %v", outcomes[0], hook.asked.Load())
	}
}
