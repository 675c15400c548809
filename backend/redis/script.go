package redis

import (
	"context"
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed lua
var sources embed.FS

// A script with one of these lines is refused by a replica, so no read is stale.
const (
	needsMemory = "#!lua\n"
	always      = "#!lua flags=allow-oom\n"
)

var (
	getScript     = newScript(always, "base", "load", "epoch", "get")
	listScript    = newScript(always, "base", "load", "epoch", "list")
	countScript   = newScript(always, "base", "load", "epoch", "count")
	logScript     = newScript(always, "base", "load", "epoch", "log")
	grantScript   = newScript(always, "base", "load", "epoch", "grant")
	renewScript   = newScript(always, "base", "load", "epoch", "renew")
	compactScript = newScript(always, "base", "load", "epoch", "compact")
	setupScript   = newScript(always, "base", "load", "epoch", "setup")
	revokeScript  = newScript(always, "base", "load", "epoch", "write", "revoke")
	upkeepScript  = newScript(always, "base", "load", "epoch", "write", "placeholders", "upkeep")
	commitScript  = newScript(always, "base", "load", "epoch", "write", "commit")
	growScript    = newScript(needsMemory, "base", "load", "epoch", "write", "commit")
	acceptScript  = newScript(always, "base", "load", "accept", "epoch", "setup")

	describeScript = newScript("", "load", "describe")
	permitScript   = newScript(always, "permit")
)

// keyNames are the store's keys, in the order that base.lua takes them.
var keyNames = []string{"meta", "heads", "values", "order", "log", "past", "deadlines", "ttls", "leased"}

// keyName has a hash tag, so that a cluster keeps a namespace in one slot.
func keyName(namespace, name string) string { return "{" + namespace + "}:" + name }

// script is Lua that returns a list of strings.
type script struct{ source, digest string }

func newScript(header string, files ...string) script {
	parts := []string{header}
	for _, name := range files {
		text, err := sources.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		parts = append(parts, string(text))
	}
	source := strings.Join(parts, "")
	digest := sha1.Sum([]byte(source))
	return script{source: source, digest: hex.EncodeToString(digest[:])}
}

// arguments are a script's ARGV, as the client takes them.
type arguments = []any

// eval runs a script at most once.
func (s *Store) eval(ctx context.Context, code script, args arguments) ([]string, error) {
	send := func(verb, text string) ([]string, error) {
		line := append(make(arguments, 0, 3+len(keyNames)+len(args)), verb, text, len(keyNames))
		for _, name := range keyNames {
			line = append(line, keyName(s.namespace, name))
		}
		cmd := goredis.NewStringSliceCmd(ctx, append(line, args...)...)
		err := s.client.Process(ctx, sentOnce{cmd})
		if isAskingDenied(err) && cmd.Val() != nil {
			err = nil // the node had the slot by then, and ran the script
		}
		return cmd.Val(), err
	}
	reply, err := send("evalsha", code.digest)
	if goredis.HasErrorPrefix(err, "NOSCRIPT") {
		reply, err = send("eval", code.source)
	}
	if s.withoutPersistence && goredis.HasErrorPrefix(err, "DROPPED") {
		if _, err := s.eval(ctx, acceptScript, arguments{0, 0}); err != nil {
			return nil, unsentError{err}
		}
		return s.eval(ctx, code, args)
	}
	// A command that is sent once never makes a Cluster's client look for a new primary.
	if cluster, ok := s.client.(*goredis.ClusterClient); ok && err != nil && isTransient(err) {
		cluster.ReloadState(ctx)
	}
	return reply, err
}

// sentOnce keeps a client, however it is set up, from repeating a command that may have
// run. A repeated commit would find its own writes in the way, and report a refusal.
type sentOnce struct{ *goredis.StringSliceCmd }

func (sentOnce) NoRetry() bool { return true }
