//go:build unix

package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

const anyPort = "127.0.0.1:0"

// Links are the ways from clients to servers, each through a proxy. A slice of
// them, or several joined, is Links too.
type Links []*toxiproxy.Proxy

// NewLinks opens a link to each address.
func NewLinks(addresses []string) (Links, error) {
	owner := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	var links Links
	for _, address := range addresses {
		proxy := toxiproxy.NewProxy(owner, address, anyPort, address)
		if err := proxy.Start(); err != nil {
			links.Close()
			return nil, err
		}
		links = append(links, proxy)
	}
	return links, nil
}

// Addresses returns what a client dials.
func (l Links) Addresses() []string {
	addresses := make([]string, len(l))
	for i, proxy := range l {
		addresses[i] = proxy.Listen
	}
	return addresses
}

// Close ends every connection and refuses new ones, until Heal.
func (l Links) Close() {
	for _, proxy := range l {
		proxy.Stop()
	}
}

// Delay holds data back in both directions, by between half of d and one and a
// half. Heal delivers what is still held.
func (l Links) Delay(d time.Duration) error {
	attributes := fmt.Sprintf(`{"latency": %d, "jitter": %d}`, d.Milliseconds(), d.Milliseconds()/2)
	if err := l.poison("latency", "upstream", attributes); err != nil {
		return err
	}
	return l.poison("latency", "downstream", attributes)
}

// DropReplies lets requests through and discards the answers. Heal ends the
// connections that it affected.
func (l Links) DropReplies() error { return l.poison("timeout", "downstream", `{"timeout": 0}`) }

// Heal undoes Close, Delay and DropReplies.
func (l Links) Heal(ctx context.Context) error {
	for _, proxy := range l {
		proxy.Toxics.ResetToxics(ctx)
		if proxy.Enabled {
			continue
		}
		if err := Retry(ctx, proxy.Start); err != nil {
			return err
		}
	}
	return nil
}

func (l Links) poison(kind, stream, attributes string) error {
	toxic := fmt.Sprintf(`{"type": %q, "stream": %q, "attributes": %s}`, kind, stream, attributes)
	for _, proxy := range l {
		if _, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
			return err
		}
	}
	return nil
}
