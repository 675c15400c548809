package etcd_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/delayq/delayq/internal/loopback"
)

// clusterMember is a real etcd whose clients reach it through a relay.
type clusterMember struct {
	etcd *embed.Etcd
	// address is the relay's.
	address string
	frozen  sync.RWMutex
}

// startCluster returns three members, the leader first, and their URL.
func startCluster(t *testing.T) ([]*clusterMember, string) {
	t.Helper()
	addresses, err := loopback.Addresses(t.Context(), 6)
	check(t, err)
	clients, peers := addresses[:3], addresses[3:]
	members, relays := make([]*clusterMember, 3), make([]string, 3)
	// The peers have relays too, because etcd leaves their connections open for seconds after it stops.
	peerRelays := []string{relay(t, peers[0], new(sync.RWMutex)), relay(t, peers[1], new(sync.RWMutex)), relay(t, peers[2], new(sync.RWMutex))}
	for i := range members {
		c := embed.NewConfig()
		c.Name, c.Dir, c.UnsafeNoFsync = fmt.Sprint(i), t.TempDir(), true
		c.InitialCluster = fmt.Sprintf("0=http://%s,1=http://%s,2=http://%s", peerRelays[0], peerRelays[1], peerRelays[2])
		c.ListenClientUrls, c.ListenPeerUrls = []url.URL{{Scheme: "http", Host: clients[i]}}, []url.URL{{Scheme: "http", Host: peers[i]}}
		c.AdvertiseClientUrls, c.AdvertisePeerUrls = c.ListenClientUrls, []url.URL{{Scheme: "http", Host: peerRelays[i]}}
		c.EnableGRPCGateway, c.ZapLoggerBuilder = false, embed.NewZapLoggerBuilder(zap.NewNop())
		started, err := embed.StartEtcd(c)
		check(t, err)
		m := &clusterMember{etcd: started}
		// Close alone would wait to hand the leadership over.
		t.Cleanup(func() { started.Server.HardStop(); started.Close() })
		m.address = relay(t, clients[i], &m.frozen)
		members[i], relays[i] = m, m.address
	}
	for _, m := range members {
		await(t, m.etcd.Server.ReadyNotify())
	}
	for i, m := range members {
		if m.etcd.Server.Leader() == m.etcd.Server.MemberID() {
			members[0], members[i] = m, members[0]
		}
	}
	return members, "etcd://" + strings.Join(relays, ",")
}

// relay returns an address that leads to the target until the test ends. It passes
// nothing on while frozen is locked.
func relay(t *testing.T, target string, frozen *sync.RWMutex) string {
	t.Helper()
	listener := listen(t)
	life, end := context.WithCancel(context.WithoutCancel(t.Context())) // cleanups use the relay
	t.Cleanup(func() { end(); _ = listener.Close() })
	pass := func(from, to net.Conn) {
		defer to.Close()
		defer context.AfterFunc(life, func() { _ = from.Close() })()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			frozen.RLock()
			defer frozen.RUnlock()
			return to.Write(data)
		}), from)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pass(client, server)
			go pass(server, client)
		}
	}()
	return listener.Addr().String()
}

// cutOff drops the member's raft messages, so that to the others it is dead.
func (m *clusterMember) cutOff() { m.etcd.Server.PauseSending() }

// freeze makes the member silent to its clients, and leaves their connections open.
func (m *clusterMember) freeze(t *testing.T) (thaw func()) {
	m.frozen.Lock()
	thaw = sync.OnceFunc(m.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
