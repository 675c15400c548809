package shedlock_test

import (
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
	"github.com/delayq/delayq/internal/testing/server"
)

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	nodes := server.RedisCluster(t, 2, 1)
	slotless := nodes[2]
	for name, run := range cases {
		if name == "a_lost_reply_is_settled" { // its proxy is not on the way to the other nodes
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{slotless.Addr}, Password: slotless.Password})
			t.Cleanup(func() { _ = client.Close() })
			store, err := shedlock.Redis(client, shedlock.RedisOptions{})
			check(t, err)
			run(scene{T: t, name: name, store: store, java: jedis{client}})
		})
	}
	t.Run("a_client_of_one_node_is_told_the_remedy", func(t *testing.T) {
		store, _ := connectRedis(t, slotless)
		_, err := shedlock.Try(t.Context(), store, "report", lock.Options{})
		if wantError(t, err, delayqueue.ErrInvalid); !strings.Contains(err.Error(), "NewClusterClient") {
			t.Errorf("got %v", err)
		}
	})
}
