package redis_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

// runContract gives each case a namespace, which spreads them over a cluster.
func runContract(t *testing.T, open func(*testing.T, redis.Option) *redis.Store) {
	backendtest.Run(t, func(t *testing.T) backendtest.Fixture {
		store := open(t, redis.WithNamespace(rand.Text()))
		return backendtest.Fixture{Store: store, Prefix: "/p/", Compact: func(revision int64) error { return store.Compact(t.Context(), revision) }}
	})
}

func TestContractThroughACallersClient(t *testing.T) {
	t.Parallel()
	s := server.DurableRedis(t)
	runContract(t, func(t *testing.T, namespace redis.Option) *redis.Store {
		client := goredis.NewClient(&goredis.Options{Addr: s.Addr, Password: s.Password})
		t.Cleanup(func() { check(t, client.Close()) }) // it fails if the store has closed it
		store, err := redis.New(t.Context(), client, namespace)
		check(t, err)
		return store
	})
}

func TestContractOnACluster(t *testing.T) {
	t.Parallel()
	nodes := server.RedisCluster(t, 3, 0)
	runContract(t, func(t *testing.T, namespace redis.Option) *redis.Store { return open(t, nodes[0].URL(), namespace) })
	t.Run("SeveralHosts", func(t *testing.T) {
		put(t, open(t, fmt.Sprintf("redis://:%s@%s,%s", nodes[0].Password, nodes[1].Addr, nodes[2].Addr)), "a")
	})
}

func TestAnOpenStoreFollowsAClusterFailover(t *testing.T) {
	t.Parallel()
	nodes := server.RedisCluster(t, 1, 1)
	primary, replica := newAdmin(t, nodes[0]), newAdmin(t, nodes[1])
	primary.run("ACL SETUSER user" + minimal)
	replica.run("ACL SETUSER user" + minimal)
	id := primary.Do(t.Context(), "CLUSTER", "MYID").Val()
	await(t, "the primary", func() bool { return replica.try(fmt.Sprint("CLUSTER REPLICATE ", id)) == nil })
	store := open(t, "redis://user:secret@"+nodes[0].Addr+","+nodes[1].Addr)
	before := put(t, store, "before")
	await(t, "the copy", func() bool { return replica.DBSize(t.Context()).Val() > 0 && replica.says("master_link_status:up") })

	_ = primary.try("SHUTDOWN NOSAVE NOW") // it does not answer
	replica.run("CLUSTER FAILOVER TAKEOVER")
	if after := put(t, store, "after"); after <= before {
		t.Errorf("revision %d follows %d", after, before)
	}
}
