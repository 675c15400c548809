//go:build unix

package cluster

import (
	"context"
	"errors"
	"net"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend/redis"
)

// A Sentinel gives out the servers' own addresses, which would bypass a client's links.
// So this kind of URL lists each as ADDRESS=DETOUR, after the password, Sentinel first.
const sentinelScheme = "sentinel://"

// URL implements [Store].
func (r *Redis) URL(addresses []string) string {
	parts := []string{r.password}
	for i, address := range r.Addresses() {
		parts = append(parts, address+"="+addresses[i])
	}
	return sentinelScheme + strings.Join(parts, ",")
}

// clientStore closes its client with it.
type clientStore struct {
	*redis.Store
	client *goredis.Client
}

func (s clientStore) Close() error { return errors.Join(s.Store.Close(), s.client.Close()) }

// openThroughSentinel leaves the client's retries and time-outs at their defaults, as a
// user's own client would have them.
func openThroughSentinel(ctx context.Context, url string) (clientStore, error) {
	parts := strings.Split(strings.TrimPrefix(url, sentinelScheme), ",")
	detours := make(map[string]string)
	for _, part := range parts[1:] {
		address, detour, _ := strings.Cut(part, "=")
		detours[address] = detour
	}
	sentinel, _, _ := strings.Cut(parts[1], "=")
	client := goredis.NewFailoverClient(&goredis.FailoverOptions{
		MasterName: primaryName, SentinelAddrs: []string{sentinel}, Password: parts[0], SentinelPassword: parts[0],
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, detours[address])
		},
	})
	store, err := redis.New(ctx, client)
	if err != nil {
		return clientStore{}, errors.Join(err, client.Close())
	}
	return clientStore{store, client}, nil
}
