package redis_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/test/program/server"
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
	nodes := startCluster(t)
	runContract(t, func(t *testing.T, namespace redis.Option) *redis.Store { return open(t, nodes[0].URL(), namespace) })
	t.Run("SeveralHosts", func(t *testing.T) {
		put(t, open(t, fmt.Sprintf("redis://:%s@%s,%s", nodes[0].Password, nodes[1].Addr, nodes[2].Addr)), "a")
	})
}

func startCluster(t *testing.T) (nodes []server.Server) {
	const slots = 16384
	password := rand.Text()
	var admins []admin
	for i := range 3 {
		node := server.RedisWithPassword(t, password, "--appendonly", "yes", "--cluster-enabled", "yes", "--cluster-port", "SPARE")
		a := newAdmin(t, node)
		a.run(fmt.Sprint("CLUSTER ADDSLOTSRANGE ", i*slots/3, (i+1)*slots/3-1))
		for j, peer := range admins {
			host, port, _ := net.SplitHostPort(nodes[j].Addr)
			a.run(fmt.Sprintf("CLUSTER MEET %s %s %s", host, port, peer.ConfigGet(t.Context(), "cluster-port").Val()["cluster-port"]))
		}
		nodes, admins = append(nodes, node), append(admins, a)
	}
	for _, a := range admins {
		await(t, "the cluster", func() bool { return strings.Contains(a.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return nodes
}
