package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
)

// A script's writes are a transaction in the append-only file. Many versions of the
// server load a transaction as the default user, and drop each write that this user may
// not make. This file finds out whether a restart would do so. load.lua finds out
// whether the last one did.

const defaultUserRemedy = `Put "user default off ~* +@all" in the server's configuration; nobody can then log in as default`

var (
	wouldDropWrites = backend.Problem{
		Summary: "a restart would lose tasks, because this server loads its append-only file as the default user, who may not write delayq's keys",
		Remedy:  defaultUserRemedy + `. To apply it without a restart, also run "ACL SETUSER default off ~* +@all".`,
	}
	mayDropWrites = backend.Problem{
		Summary: "this server loses tasks at a restart if its default user may not write, and this login cannot check that",
		Remedy:  `Give this login +acl|dryrun. If the default user is off, its rule must be "user default off ~* +@all".`,
	}
	droppedWrites = backend.Problem{
		Summary: "the server dropped writes when it loaded its append-only file, because its default user may not make them",
		Remedy: defaultUserRemedy + ". Then restart the server, which brings the tasks back unless it has rewritten the file. " +
			"To give them up instead, run BGREWRITEAOF, wait for it to finish, and run CONFIG RESETSTAT.",
	}
)

// permission is what a server tells of its default user's right to write.
type permission int

const (
	permissionUnknown permission = iota
	permissionGranted
	permissionDenied
)

// loadsAsDefaultUser reports whether the server is older than the fix of its release line.
func (i info) loadsAsDefaultUser() bool {
	switch {
	case !i.isValkey():
		return i.isBefore(8, 6)
	case i.isBefore(8, 1):
		return i.isBefore(8, 0, 11)
	case i.isBefore(9):
		return i.isBefore(8, 1, 10)
	case i.isBefore(9, 1):
		return i.isBefore(9, 0, 6)
	default:
		return i.isBefore(9, 1, 2)
	}
}

// dependsOnDefaultUser reports whether tasks survive a restart only if the default user may write.
func (s *Store) dependsOnDefaultUser(server info) bool {
	return !s.withoutPersistence && server["aof_enabled"] == "1" && server.loadsAsDefaultUser()
}

// probes has one of each command in the scripts' transactions. None changes anything: the
// server checks the permission, and then finds the arguments wrong or nothing to remove.
func (s *Store) probes(server info) []arguments {
	hash, set, stream := keyName(s.namespace, "meta"), keyName(s.namespace, "past"), keyName(s.namespace, "log")
	probes := []arguments{
		{"HSET", hash, "field", "value", "field without a value"},
		{"HDEL", hash, "no such field"},
		{"ZADD", set, "not a score", "member"},
		{"ZREM", set, "no such member"},
		{"ZREMRANGEBYLEX", set, "not a bound", "not a bound"},
		{"XADD", stream, "not an ID", "field", "value"},
		{"XTRIM", stream, "MINID", "not an ID"},
	}
	if !server.isBefore(7, 2) { // earlier versions select the database before the transaction
		probes = append(probes, arguments{"SELECT", "not a number"})
	}
	return probes
}

// askByDryRun asks the server whether its default user may write.
func (s *Store) askByDryRun(ctx context.Context, server info) (permission, error) {
	primary, err := s.primary(ctx)
	if primary == nil {
		return permissionUnknown, err
	}
	replies, err := sendProbes(ctx, primary, s.probes(server), "ACL", "DRYRUN", "default")
	if err != nil {
		return permissionUnknown, err
	}
	for _, reply := range replies {
		if reply.Err() != nil {
			return permissionUnknown, nil
		} else if reply.Val() != "OK" {
			return permissionDenied, nil
		}
	}
	return permissionGranted, nil
}

// askWithoutLogin tries the probes on a connection with no login. That connection is the
// default user if the user is on and has no password, and is told nothing otherwise.
func (s *Store) askWithoutLogin(ctx context.Context, server info) permission {
	ctx, cancel := s.within(ctx, callTimeout)
	defer cancel()
	primary, _ := s.primary(ctx)
	if primary == nil {
		return permissionUnknown
	}
	own := primary.Options()
	client := goredis.NewClient(&goredis.Options{
		Network: own.Network, Addr: own.Addr, Dialer: own.Dialer,
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1,
	})
	defer client.Close()
	replies, err := sendProbes(ctx, client, s.probes(server))
	if err != nil {
		return permissionUnknown
	}
	for _, reply := range replies {
		if word, _ := answerOf(reply.Err()); word == "NOPERM" {
			return permissionDenied
		} else if word == "NOAUTH" {
			return permissionUnknown
		}
	}
	return permissionGranted
}

// sendProbes puts a prefix before each probe. It fails only if the server does not answer.
func sendProbes(ctx context.Context, client *goredis.Client, probes []arguments, prefix ...any) (replies []*goredis.Cmd, _ error) {
	pipeline := client.Pipeline()
	for _, probe := range probes {
		replies = append(replies, pipeline.Do(ctx, slices.Concat(prefix, probe)...))
	}
	_, err := await(ctx, func() ([]goredis.Cmder, error) { return pipeline.Exec(ctx) })
	if word, _ := answerOf(err); err != nil && word == "" {
		return nil, err
	}
	return replies, nil
}

// primary returns a client of the one server that holds the namespace, or nil.
func (s *Store) primary(ctx context.Context) (*goredis.Client, error) {
	if cluster, ok := s.client.(*goredis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, keyName(s.namespace, "meta"))
	}
	client, _ := s.client.(*goredis.Client)
	return client, nil
}
