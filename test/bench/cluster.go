package main

import (
	"context"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"go.etcd.io/etcd/server/v3/embed"
	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/internal/loopback"
)

// A memberSpec places a server in a cluster.
type memberSpec struct {
	Index int
	// Clients and Peers are the addresses of all the members.
	Clients, Peers []string
}

// launchCluster starts the members together, since none is ready without a quorum.
func launchCluster(ctx context.Context, spec serverSpec, size int, crashed func(error)) (string, []*child, error) {
	addresses, err := loopback.Addresses(ctx, 2*size)
	if err != nil {
		return "", nil, err
	}
	clients, peers := addresses[:size], addresses[size:]
	members := make([]*child, size)
	group, ctx := errgroup.WithContext(ctx)
	for i := range members {
		own := spec
		own.Member = &memberSpec{Index: i, Clients: clients, Peers: peers}
		group.Go(func() (err error) {
			members[i], _, err = startChild(ctx, role{Server: own}, func(message) {}, crashed)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		killAll(members)
		return "", nil, err
	}
	return strings.Join(clients, ","), members, nil
}

// killAll skips the members that did not start.
func killAll(members []*child) {
	for _, m := range members {
		if m != nil {
			m.kill()
		}
	}
}

// runMember runs etcd with its own defaults, which sync every commit.
func runMember(ctx context.Context, spec serverSpec, send func(message)) error {
	m := spec.Member
	cluster := make([]string, len(m.Peers))
	for i, peer := range m.Peers {
		cluster[i] = strconv.Itoa(i) + "=http://" + peer
	}
	c := embed.NewConfig()
	c.Name, c.InitialCluster = strconv.Itoa(m.Index), strings.Join(cluster, ",")
	c.Dir, c.QuotaBackendBytes = filepath.Join(spec.Dir, c.Name), spec.Quota
	c.ListenClientUrls = []url.URL{{Scheme: "http", Host: m.Clients[m.Index]}}
	c.ListenPeerUrls = []url.URL{{Scheme: "http", Host: m.Peers[m.Index]}}
	c.AdvertiseClientUrls, c.AdvertisePeerUrls = c.ListenClientUrls, c.ListenPeerUrls
	c.EnableGRPCGateway, c.LogLevel = false, "error"
	etcd, err := embed.StartEtcd(c)
	if err != nil {
		return err
	}
	defer etcd.Close()
	if _, err := receive(ctx, etcd.Server.ReadyNotify()); err != nil {
		return err
	}
	send(message{})
	<-ctx.Done()
	return nil
}
