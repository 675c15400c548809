package shedlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// RedisOptions name ShedLock's keys, which are PREFIX:ENVIRONMENT:NAME. The zero
// value is ShedLock's default.
type RedisOptions struct {
	// Prefix is "job-lock" by default.
	Prefix string
	// Environment is "default" by default.
	Environment string
}

// Redis returns the locks in a Redis server or Cluster, which must not evict keys. A
// Cluster needs a [redis.ClusterClient], made from the address of any node.
//
// The client may retry commands. Without ContextTimeoutEnabled, a call can outlast its
// context by the client's own timeouts.
func Redis(client redis.UniversalClient, options RedisOptions) (Store, error) {
	if client == nil {
		return nil, invalid("the Redis client is nil")
	}
	return keys{client, cmp.Or(options.Prefix, "job-lock") + ":" + cmp.Or(options.Environment, "default") + ":"}, nil
}

type keys struct {
	client redis.UniversalClient
	prefix string
}

// expireScript leaves another holder's key alone, as Java's safeUpdate does.
var expireScript = redis.NewScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then return redis.call('DEL', KEYS[1]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

// sign has the form of Java's values, which Java only compares.
func (keys) sign(owner string) string {
	return fmt.Sprintf("ADDED:%s@%s:%s", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), owner, rand.Text())
}

// take doubts a refusal: after a lost reply the client sends the command again,
// and that finds the key which the first one set.
func (k keys) take(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	err := k.client.Do(ctx, "SET", k.prefix+name, holder, "NX", "PX", milliseconds(ttl)).Err()
	if errors.Is(err, redis.Nil) {
		return k.holds(ctx, name, holder)
	}
	return err == nil, k.explain(err)
}

func (k keys) holds(ctx context.Context, name, holder string) (bool, error) {
	value, err := k.client.Get(ctx, k.prefix+name).Result()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return value == holder, k.explain(err)
}

func (k keys) expire(ctx context.Context, name, holder string, ttl time.Duration) (bool, error) {
	held, err := expireScript.Run(ctx, k.client, []string{k.prefix + name}, holder, milliseconds(ttl)).Bool()
	return held, k.explain(err)
}

// explain gives the remedy for a redirection that the client cannot follow.
func (k keys) explain(err error) error {
	_, follows := k.client.(*redis.ClusterClient)
	_, moved := redis.IsMovedError(err)
	_, moving := redis.IsAskError(err)
	if follows || !moved && !moving {
		return err
	}
	return invalid("this Redis is a Cluster, and another node has the lock; " +
		"give the Redis user +asking +cluster|shards +cluster|slots, and in Go use a client from NewClusterClient")
}
