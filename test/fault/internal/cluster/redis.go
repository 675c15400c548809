//go:build unix

package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// RedisRole is the [Role] of a child that must call [ServeRedis].
	RedisRole = "redis server"

	primaryName = "main"
)

// Redis is a [Store] of a primary, a replica and a Sentinel. Both servers sync every write.
type Redis struct {
	password  string
	maxMemory int64
	onDeath   func(error)
	// nodes are the Sentinel and the two servers, which swap roles at each failover.
	nodes                      []*node
	sentinel, primary, replica *node
}

type node struct {
	address, dir string
	process      *Process
}

// StartRedis starts the three under dir. Each server may use maxMemory bytes, or any number
// if that is zero. It calls onDeath if one exits unasked.
func StartRedis(ctx context.Context, dir string, maxMemory int64, onDeath func(error)) (*Redis, error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, fmt.Errorf("install Redis: %w", err)
	}
	addresses, err := reserve(3)
	if err != nil {
		return nil, err
	}
	r := &Redis{password: rand.Text(), maxMemory: maxMemory, onDeath: onDeath}
	for i, name := range []string{"sentinel", "redis-0", "redis-1"} {
		r.nodes = append(r.nodes, &node{address: addresses[i], dir: filepath.Join(dir, name)})
	}
	r.sentinel, r.primary, r.replica = r.nodes[0], r.nodes[1], r.nodes[2]
	for _, n := range []*node{r.primary, r.replica, r.sentinel} {
		if err = r.start(n); err == nil && n == r.replica {
			err = r.awaitReplica(ctx) // or Sentinel would take ten seconds to find it
		}
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("start Redis: %w", err)
		}
	}
	return r, nil
}

func (r *Redis) start(n *node) (err error) {
	_, port, _ := net.SplitHostPort(n.address)
	primary := strings.Replace(r.primary.address, ":", " ", 1)
	config := []string{"bind 127.0.0.1", "port " + port, "requirepass " + r.password, fmt.Sprintf("dir %q", n.dir)}
	args := []string{filepath.Join(n.dir, "config")}
	switch n {
	case r.sentinel:
		args = append(args, "--sentinel")
		config = append(config, "sentinel monitor main "+primary+" 1", "sentinel auth-pass main "+r.password, "sentinel failover-timeout main 3000")
	case r.replica:
		config = append(config, "replicaof "+primary)
		fallthrough
	default:
		config = append(config, "masterauth "+r.password, "appendonly yes", "appendfsync always", `save ""`, "repl-diskless-sync-delay 0",
			fmt.Sprint("maxmemory ", r.maxMemory))
	}
	if err := errors.Join(os.MkdirAll(n.dir, 0o750), os.WriteFile(args[0], []byte(strings.Join(config, "\n")), 0o600)); err != nil {
		return err
	}
	n.process, err = Child[[]string]{Role: RedisRole, Config: args, Log: n.dir + ".log", OnDeath: r.onDeath}.Start()
	return err
}

// ServeRedis runs redis-server in this process's group, and so shares its signals.
func ServeRedis() error {
	args, _, err := Join[[]string]()
	if err != nil {
		return err
	}
	cmd := exec.Command("redis-server", args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.ExtraFiles = []*os.File{os.Stdout} // whose end tells the parent that the port is free
	return cmd.Run()
}

// Addresses implements [Store].
func (r *Redis) Addresses() (addresses []string) {
	for _, n := range r.nodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// Await implements [Store].
func (r *Redis) Await(ctx context.Context) error { return r.awaitReplica(ctx) }

func (r *Redis) awaitReplica(ctx context.Context) error {
	return r.awaitAnswer(ctx, r.replica, "master_link_status:up", "INFO replication")
}

// Compact implements [Store].
func (r *Redis) Compact(ctx context.Context, revision int64) error {
	return r.withStore(ctx, func(store clientStore) error { return store.Compact(ctx, revision) })
}

// Close implements [Store].
func (r *Redis) Close() {
	for _, n := range r.nodes {
		if n.process != nil {
			n.process.Kill()
		}
	}
}

func (r *Redis) withStore(ctx context.Context, use func(clientStore) error) error {
	return Retry(ctx, func() error {
		store, err := openThroughSentinel(ctx, r.URL(r.Addresses()))
		if err != nil {
			return err
		}
		defer store.Close()
		return use(store)
	})
}

// ask repeats a command until a node answers it, each time on a new connection.
func (r *Redis) ask(ctx context.Context, n *node, command string) (answer string, err error) {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	err = Retry(ctx, func() error {
		client := goredis.NewClient(&goredis.Options{Addr: n.address, Password: r.password, DialerRetries: 1, MaxRetries: -1})
		defer client.Close()
		reply, err := client.Do(ctx, args...).Result()
		answer = fmt.Sprint(reply)
		return err
	})
	return answer, err
}

func (r *Redis) awaitAnswer(ctx context.Context, n *node, want, command string) error {
	return Retry(ctx, func() error {
		answer, err := r.ask(ctx, n, command)
		if err == nil && !strings.Contains(answer, want) {
			err = fmt.Errorf("%s gave %q, not %q", command, answer, want)
		}
		return err
	})
}
