//go:build unix

package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

const (
	etcdMembers = 3
	rootUser    = "root"
	queueUser   = "delayq"
	// adminTimeout bounds one try at a small request.
	adminTimeout = 2 * time.Second
)

// Etcd is a [Store] of three etcd members, each a child process.
type Etcd struct {
	dir      string
	password string
	onDeath  func(error)
	members  []*member
}

type member struct {
	memberConfig
	process *Process
}

// StartEtcd starts a cluster under dir, whose URL logs in as a user that may
// touch only the keys under prefix. It calls onDeath if a member exits unasked.
func StartEtcd(ctx context.Context, dir, prefix string, onDeath func(error)) (*Etcd, error) {
	addresses, err := reserve(2 * etcdMembers)
	if err != nil {
		return nil, err
	}
	e := &Etcd{dir: dir, password: rand.Text(), onDeath: onDeath}
	var peers []string
	for i := range etcdMembers {
		name := fmt.Sprintf("etcd-%d", i)
		m := &member{memberConfig: memberConfig{
			Name: name, Dir: filepath.Join(dir, name), Client: addresses[2*i], Peer: addresses[2*i+1],
		}}
		e.members, peers = append(e.members, m), append(peers, name+"="+m.peerURL())
	}
	for _, m := range e.members {
		m.Cluster, m.Token = strings.Join(peers, ","), "first"
	}

	if err = e.start(e.members); err == nil {
		err = e.requireLogin(ctx, prefix)
	}
	if err != nil {
		e.Close()
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	return e, nil
}

// Addresses implements [Store].
func (e *Etcd) Addresses() []string {
	addresses := make([]string, len(e.members))
	for i, m := range e.members {
		addresses[i] = m.Client
	}
	return addresses
}

// URL implements [Store].
func (e *Etcd) URL(addresses []string) string {
	return fmt.Sprintf("etcd://%s:%s@%s", queueUser, e.password, strings.Join(addresses, ","))
}

// Await implements [Store].
func (e *Etcd) Await(ctx context.Context) error {
	for _, m := range e.members {
		err := e.ask(ctx, m, func(ctx context.Context, client *clientv3.Client) error {
			_, err := client.Get(ctx, "health")
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Compact implements [Store].
func (e *Etcd) Compact(ctx context.Context, revision int64) error {
	return e.ask(ctx, e.members[0], func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.Compact(ctx, revision); !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		return nil
	})
}

// Close implements [Store].
func (e *Etcd) Close() { kill(e.members) }

func (e *Etcd) start(members []*member) (err error) {
	for _, m := range members {
		child := Child[memberConfig]{Role: EtcdRole, Config: m.memberConfig, Log: m.Dir + ".log", OnDeath: e.onDeath}
		if m.process, err = child.Start(); err != nil {
			return err
		}
	}
	return nil
}

func kill(members []*member) {
	for _, m := range members {
		if m.process != nil {
			m.process.Kill()
		}
	}
}

func (e *Etcd) requireLogin(ctx context.Context, prefix string) error {
	if err := e.Await(ctx); err != nil {
		return err
	}
	client, err := clientv3.New(e.rootConfig(ctx, e.members[0]))
	if err != nil {
		return err
	}
	defer client.Close()
	for _, name := range []string{rootUser, queueUser} {
		if _, err := client.RoleAdd(ctx, name); err != nil {
			return err
		}
		if _, err := client.UserAdd(ctx, name, e.password); err != nil {
			return err
		}
		if _, err := client.UserGrantRole(ctx, name, name); err != nil {
			return err
		}
	}
	readWrite := clientv3.PermissionType(clientv3.PermReadWrite)
	if _, err := client.RoleGrantPermission(ctx, queueUser, prefix, clientv3.GetPrefixRangeEnd(prefix), readWrite); err != nil {
		return err
	}
	_, err = client.AuthEnable(ctx)
	return err
}

// ask repeats a request to one member, as root, until it succeeds. Each try has a
// new connection and login, so that no earlier fault can affect it.
func (e *Etcd) ask(ctx context.Context, m *member, request func(context.Context, *clientv3.Client) error) error {
	return Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, adminTimeout)
		defer cancel()
		client, err := clientv3.New(e.rootConfig(ctx, m))
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		defer client.Close()
		return request(ctx, client)
	})
}

func (e *Etcd) rootConfig(ctx context.Context, m *member) clientv3.Config {
	return clientv3.Config{
		Context: ctx, Endpoints: []string{m.Client}, Username: rootUser, Password: e.password, Logger: zap.NewNop(),
	}
}
