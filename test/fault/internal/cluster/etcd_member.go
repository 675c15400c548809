//go:build unix

package cluster

import (
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"
)

// EtcdRole is the [Role] of a child that must call [ServeEtcd].
const EtcdRole = "etcd member"

// The orders that a member takes.
const (
	orderIsolate = "isolate"
	orderRejoin  = "rejoin"
)

const tokenSeconds = 5

type memberConfig struct {
	Name, Dir string
	// Client and Peer are the addresses that it listens on.
	Client, Peer string
	// Cluster and Token are etcd's initial cluster and its token.
	Cluster, Token string
}

func (c memberConfig) peerURL() string { return "http://" + c.Peer }

// ServeEtcd runs a member of an [Etcd] until it is killed. It syncs to disk and
// elects at etcd's default pace.
func ServeEtcd() error {
	member, orders, err := Join[memberConfig]()
	if err != nil {
		return err
	}
	c := embed.NewConfig()
	c.Name, c.Dir = member.Name, member.Dir
	c.InitialCluster, c.InitialClusterToken = member.Cluster, member.Token
	c.ListenClientUrls = []url.URL{{Scheme: "http", Host: member.Client}}
	c.ListenPeerUrls = []url.URL{{Scheme: "http", Host: member.Peer}}
	c.AdvertiseClientUrls, c.AdvertisePeerUrls = c.ListenClientUrls, c.ListenPeerUrls
	c.AuthTokenTTL, c.BcryptCost = tokenSeconds, 4
	c.EnableGRPCGateway, c.LogLevel = false, "error"

	etcd, err := embed.StartEtcd(c)
	if err != nil {
		return err
	}
	defer etcd.Close()
	for {
		select {
		case order := <-orders:
			// A proxy cannot isolate a member, which also talks over connections
			// that it opens to the others' one address. Pausing its transport
			// drops Raft's messages in both directions.
			if order == orderIsolate {
				etcd.Server.PauseSending()
			} else {
				etcd.Server.ResumeSending()
			}
		case err := <-etcd.Err():
			return err
		}
	}
}
