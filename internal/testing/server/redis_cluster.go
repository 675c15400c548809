package server

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/internal/testing/program"
)

const clusterSlots = 16384

// RedisCluster starts a Cluster of durable servers that have one password. It returns
// the primaries, which share the slots in order, and then the spare nodes, which have none.
func RedisCluster(t testing.TB, primaries, spares int) (nodes []Server) {
	t.Helper()
	path, password := program.Find(t, redisProgram), rand.Text()
	members := make([]clusterMember, primaries+spares)
	for i := range members {
		members[i] = clusterMember{port: loopback.ForTest(t), bus: loopback.ForTest(t)}
		if i < primaries {
			members[i].slots = fmt.Sprintf(" %d-%d", i*clusterSlots/primaries, (i+1)*clusterSlots/primaries-1)
		}
	}
	var started []process
	for i, member := range members {
		h := newHome(t)
		h.writeShared("nodes.conf", clusterConfig(members, i))
		started = append(started, h.start(path, append(redisArgs(member.port.String(), password),
			"--appendonly", "yes", "--appendfsync", "no", "--repl-diskless-sync-delay", "0",
			"--cluster-enabled", "yes", "--cluster-port", member.bus.String())))
		nodes = append(nodes, redisServer(member.port.Address(), password))
	}
	for _, p := range started {
		p.await("Cluster state changed: ok")
	}
	return nodes
}

type clusterMember struct {
	port, bus loopback.Port
	slots     string
}

// clusterConfig is the file in which one node remembers its Cluster. With it, the nodes
// know each other from the start.
func clusterConfig(members []clusterMember, self int) string {
	var text strings.Builder
	for i, member := range members {
		flags := "master"
		if i == self {
			flags = "myself,master"
		}
		// The node's number serves as its ID and as its epoch.
		fmt.Fprintf(&text, "%040d %s@%s %s - 0 0 %[1]d connected%[5]s\n", i+1, member.port.Address(), member.bus, flags, member.slots)
	}
	fmt.Fprintf(&text, "vars currentEpoch %d lastVoteEpoch 0\n", len(members))
	return text.String()
}
